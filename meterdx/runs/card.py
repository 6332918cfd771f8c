"""What a released model consists of. With the files beside it, it needs nothing else to answer."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Self

from meterdx.runs.run import CANDIDATE, REPLACE, Run
from meterdx.schema import View
from meterdx.scoring.blend import Blend
from meterdx.scoring.calibration import Taught
from meterdx.scoring.decision import Rule
from meterdx.system.storage import read_typed
from meterdx.wording import Notice


@dataclass(frozen=True)
class Member:
    view: View
    taught: Taught


@dataclass(frozen=True)
class Card:
    run: str
    kind: str
    members: dict[str, Member]
    blend: Blend
    rule: Rule
    fault_types: list[str]
    # The records' columns that it reads.
    columns: list[str]
    records: int
    # Of its trial: accuracy, macro-F1 and log loss on test rows, and association on validation.
    scores: dict[str, float]
    association: tuple[float, float]
    beats_baseline: bool
    simulated: bool
    # It learned only from faults since this date.
    since: date | None = None
    # How its exports were written, for a file to diagnose that cannot show it.
    conventions: list[dict[str, Any]] = field(default_factory=list)
    notes: list[Notice] = field(default_factory=list)

    @property
    def models(self) -> list[str]:
        return sorted({self.kind, *self.members})

    @classmethod
    def load(cls, run: Run) -> Self:
        return read_typed(card_path(run), cls, REPLACE)


def card_path(run: Run) -> Path:
    """Written last, so a run that has one can be promoted."""
    return run.folder / CANDIDATE / "card.json"
