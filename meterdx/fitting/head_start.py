"""Starts the slowest trainers' imports while the stages before them run. This module is light."""

from collections.abc import Collection

from meterdx.models.registry import MODELS
from meterdx.system.isolation import start_early

# More would take the core that the earlier stages need.
MOST = 2


def label(name: str) -> str:
    return f"trainer:{name}"


def start_trainers(names: Collection[str]) -> None:
    """`names` are the models of a run that is about to train."""
    for name in [name for name in MODELS if name in names][:MOST]:
        modules = ("meterdx.fitting.trainer", f"meterdx.models.{MODELS[name].module}")
        start_early(label(name), modules)
