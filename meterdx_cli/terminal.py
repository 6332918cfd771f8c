"""What the commands share: their common options, and where their output goes."""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

DEFAULT_WORKSPACE = Path("artifacts")

WorkspaceOption = Annotated[
    Path, typer.Option("--workspace", metavar="DIR", help="The history, runs and champion.")
]
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Settings. Default: ./meterdx.toml if present."),
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON object; all else goes to standard error.")
]


# What a terminal would act on, and not show: control characters, and changes of text direction.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Cells and file names may hold escape sequences. These are spelled out, as `\\x1b`."""
    return CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class _Console(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(harmless(text), **options)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return harmless(super().format(record))


def console(*, stderr: bool = False) -> Console:
    """A console that prints users' text as it is, never as markup. With --json, use stderr."""
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, default=str, allow_nan=False))


def print_table(out: Console, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich import box
    from rich.table import Column, Table

    columns = (Column(name, justify="right" if at else "left") for at, name in enumerate(header))
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for row in rows:
        table.add_row(*row)
    # A number is never cut short to fit a narrow terminal.
    table.width = out.measure(table, options=out.options.update_width(1000)).maximum
    out.print(table, crop=False)


def show_progress() -> logging.Logger:
    """Print the flows' own messages on standard error, with the time of day."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s  %(message)s", "%H:%M:%S"))
    logger = logging.getLogger("meterdx")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    return logger
