"""What became of one file that was offered to the history."""

from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["added", "known", "refused", "still-refused", "waiting", "forgotten"]
COUNTS = ("rows", "accepted", "open", "duplicate", "rejected", "new", "corrected")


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
    corrected: int = 0
    reasons: dict[str, int] = field(default_factory=dict)
