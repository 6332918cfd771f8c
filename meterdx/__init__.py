"""Fault diagnosis for smart meters: `train(export)`, and then `load().diagnose(tickets)`."""

# So that `inspect.signature(load)` does not look for `Champion`.
from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from meterdx.errors import InputError, MeterdxError
from meterdx.retraining import train

if TYPE_CHECKING:
    from meterdx.diagnosis.champion import Champion

__all__ = ["InputError", "MeterdxError", "load", "train"]


def load(workspace: Path | str = "artifacts", config: Path | str | None = None) -> Champion:
    """The workspace's champion. `config` is a settings file, as for the command line."""
    from meterdx.diagnosis.champion import Champion  # here, so that `import meterdx` stays quick

    return Champion(workspace, config)
