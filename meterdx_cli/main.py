"""The entry point: lists the commands and turns known failures into exit codes."""

import io
import sys
from typing import cast

import typer

from meterdx.errors import MeterdxError
from meterdx.system.machine import restart_in_utf8
from meterdx_cli import backtest, champion, exports, fleet, history, retraining, serving, study
from meterdx_cli.terminal import console, print_json

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def meterdx() -> None:
    """Learn from exports of failed meters, and tell crews which fault each one probably has."""


for module in (retraining, exports, champion, history, fleet, backtest, study, serving):
    for command in module.COMMANDS:
        app.command()(command)


def main() -> None:
    restart_in_utf8()
    # A terminal that cannot show Chinese gets escapes, not a crash.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        app()
    except (MeterdxError, OSError) as error:
        console(stderr=True).print(f"Error: {error}", style="red")
        if "--json" in sys.argv:
            print_json({"error": str(error)})
        sys.exit(error.exit_code if isinstance(error, MeterdxError) else 1)
