"""The entry point: lists the commands and turns known failures into exit codes."""

import sys

import typer

from meterdx.errors import MeterdxError
from meterdx_cli import exports
from meterdx_cli.terminal import console, print_json

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def meterdx() -> None:
    """Learn from exports of failed meters, and tell crews which fault each one probably has."""


app.command()(exports.check)
app.command()(exports.forget)


def main() -> None:
    try:
        app()
    except (MeterdxError, OSError) as error:
        console(stderr=True).print(f"Error: {error}", style="red")
        if "--json" in sys.argv:
            print_json({"error": str(error)})
        sys.exit(error.exit_code if isinstance(error, MeterdxError) else 1)
