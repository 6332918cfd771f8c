"""Every export that was taken, and the records that they add up to."""

from meterdx.history.history import History
from meterdx.history.preview import preview
from meterdx.history.receipt import Receipt

__all__ = ["History", "Receipt", "preview"]
