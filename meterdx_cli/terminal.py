"""What the commands share: their common options, and where their output goes."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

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


def console(*, stderr: bool = False) -> Console:
    """A console that prints users' text as it is, never as markup. With --json, use stderr."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, default=str, allow_nan=False))
