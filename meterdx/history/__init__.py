"""Every export that was taken, and the records that they add up to."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from meterdx.history.entries import HeldExport
from meterdx.history.receipt import Receipt
from meterdx.history.troubles import Refusal, Standing, standing

if TYPE_CHECKING:
    from meterdx.history.history import History
    from meterdx.history.previewing import preview

__all__ = ["HeldExport", "History", "Receipt", "Refusal", "Standing", "preview", "standing"]

# These need Polars, which `status` and the health checks cannot wait for.
ON_DEMAND = {"History": "history", "preview": "previewing"}


def __getattr__(name: str) -> Any:
    if name not in ON_DEMAND:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{ON_DEMAND[name]}"), name)
