"""Fault diagnosis for smart meters: `meterdx.load(workspace).diagnose(frame_or_path)`."""

from pathlib import Path
from typing import TYPE_CHECKING

from meterdx.errors import InputError, MeterdxError

if TYPE_CHECKING:
    from meterdx.diagnosis.champion import Champion

__all__ = ["InputError", "MeterdxError", "load"]


def load(workspace: Path | str = "artifacts", config: Path | str | None = None) -> "Champion":
    """The workspace's champion. `config` is a settings file, as for the command line."""
    from meterdx.diagnosis.champion import (
        Champion,  # here, so that importing the package stays quick
    )

    return Champion(workspace, config)
