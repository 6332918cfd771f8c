"""What became of one file that was offered to the history."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from meterdx.history.entries import Entry

if TYPE_CHECKING:
    from meterdx.history.merged import Step

Outcome = Literal["added", "known", "refused", "still-refused", "waiting", "forgotten"]
COUNTS = ("rows", "accepted", "open", "duplicate", "rejected", "new", "confirmed", "corrected")


@dataclass(frozen=True)
class Receipt:
    file: str
    outcome: Outcome
    message: str = ""
    rows: int = 0
    accepted: int = 0
    open: int = 0
    duplicate: int = 0
    rejected: int = 0
    new: int = 0
    # Open records that got their fault type, and records that changed in any other way.
    confirmed: int = 0
    corrected: int = 0
    reasons: dict[str, int] = field(default_factory=dict)
    # Where an added file lies; blank for an edition that has since been overwritten.
    path: str = ""


def receipt_for(step: Step, path: str) -> Receipt:
    changed = "{new:,} new records, {confirmed:,} confirmed, {corrected:,} corrected."
    notes = [f"{step.name}: {changed.format(**step.counts)}"]
    if step.stale:
        notes.append(f"{step.stale:,} rows are older than a correction and changed nothing.")
    if step.unplaced:
        notes.append(f"{step.unplaced:,} rows wait for a fault with their ticket number.")
    message = " ".join([*notes, *step.notes])
    return Receipt(step.name, "added", message, reasons=step.reasons, path=path, **step.counts)


def repeat_receipt(name: str, entry: Entry) -> Receipt:
    """For content that the ledger already lists."""
    if entry.superseded:
        return Receipt(name, "known", f"{name} is the start of {entry.name}, which is held whole.")
    if entry.forgotten:
        return Receipt(name, "forgotten", f"{name} was withdrawn, as {entry.name} ({entry.id}).")
    held = f"{name} is already held, as {entry.name} ({entry.id})."
    if entry.set_aside:
        held += f" It stays set aside; `meterdx accept {entry.id}` takes it back."
    return Receipt(name, "known", held)
