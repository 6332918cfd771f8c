"""Editions of one file: a later one may merely go on where an earlier one stopped."""

import hashlib

from meterdx.history.entries import Entry, active
from meterdx.history.refusals import Offer

# In an encoding of single bytes, and in either kind of UTF-16.
LINE_ENDS = (b"\n", b"\r", b"\n\0", b"\r\0")
LINE_END_STARTS = (b"\n", b"\r", b"\0\n", b"\0\r")


def extends(data: bytes, earlier: Entry | Offer) -> bool:
    start = memoryview(data)[: earlier.size]
    return 0 < earlier.size < len(data) and hashlib.sha256(start).hexdigest() == earlier.sha256


def extended_edition(entries: list[Entry], offer: Offer, data: bytes) -> Entry | None:
    """The edition just before this one, if this one starts with all of its bytes."""
    editions = [
        entry
        for entry in active(entries)
        if (entry.name, entry.folder) == (offer.name, offer.folder) and entry.turn <= offer.turn
    ]
    return editions[-1] if editions and extends(data, editions[-1]) else None


def cuts_a_row(data: bytes, size: int) -> bool:
    """Whether the first `size` bytes end within a row, as an upload that stalled does."""
    return not (data.endswith(LINE_ENDS, 0, size) or data.startswith(LINE_END_STARTS, size))
