"""Checks what was typed into a deployment's form, before the run changes anything."""

import os
import re
import socket
from pathlib import Path
from typing import Any

from meterdx.errors import InputError
from meterdx.models.registry import select
from meterdx.workspace import Workspace

# The parameters that name something to be made. Every other path must exist.
MADE = ("output", "workspace")


def checked(typed: dict[str, Any], own_workspace: str | None) -> dict[str, Any]:
    """`own_workspace` is the deployment's. Its first run may create that one, and no other."""
    given = {name: _tidied(name, value) for name, value in typed.items()}
    for name in ("workspace", "export"):
        if name in given and given[name] is None:
            raise InputError(f"The {name} is blank.")
    workspace = Workspace.open(given["workspace"])
    if not workspace.exists and not (own_workspace and Workspace.open(own_workspace) == workspace):
        raise InputError(f"There is no workspace at {workspace.root} on {socket.gethostname()}.")
    if given.get("models"):
        select(given["models"])
    return given


def as_meant(path: Path | str) -> Path | None:
    """Without the spaces, newline or quotes that come with pasting, and with `~` expanded."""
    text = str(path).strip().strip('"')
    # Prefect hands a blank field over as ".".
    return None if text in ("", ".") else Path(os.path.expanduser(text))  # noqa: PTH111


def _tidied(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [tidy for each in value if (tidy := _tidied(name, each))]
    if isinstance(value, str):
        return value.strip() or None
    if not isinstance(value, Path):
        return value
    if not (path := as_meant(value)):
        return None
    machine = socket.gethostname()
    if re.match(r"[A-Za-z]:[\\/]|\\\\", str(path)):
        raise InputError(
            f"The {name} '{path}' is a Windows path. Give a path on {machine}, where the flow runs."
        )
    if name not in MADE and not path.exists():
        raise InputError(f"There is no file or folder {path.absolute()} on {machine}.")
    return path.absolute()
