"""What a run found about the open faults, and about how earlier diagnoses turned out."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

from meterdx.runs.run import Run, list_runs
from meterdx.wording import Notice, notice
from meterdx.workspace import Workspace

WORK_LIST = "work-list"
# An alarm needs this many confirmed diagnoses from the last few weeks.
MIN_CONFIRMED = 50
WEEKS = 4


@dataclass(frozen=True)
class Week:
    week: str  # its Monday
    confirmed: int
    accuracy: float
    stated: float
    coverage: float


@dataclass(frozen=True)
class TrackRecord:
    """`stated` is the accuracy that the model expected. Weeks are those of the diagnoses."""

    kept: int = 0
    confirmed: int = 0
    accuracy: float | None = None
    stated: float | None = None
    coverage: float | None = None
    weeks: list[Week] = field(default_factory=list)

    def notices(self) -> list[Notice]:
        weeks = self.weeks[-WEEKS:]
        count = sum(week.confirmed for week in weeks)
        if count < MIN_CONFIRMED:
            return []
        right = sum(week.accuracy * week.confirmed for week in weeks) / count
        stated = sum(week.stated * week.confirmed for week in weeks) / count
        if stated - right < max(0.05, 3 * math.sqrt(stated * (1 - stated) / count)):
            return []
        return [notice("track-record", count=count, right=right, stated=stated)]


@dataclass(frozen=True)
class Diagnosed:
    STAGE: ClassVar[str] = "diagnose"
    champion: str
    open: int
    files: list[str] = field(default_factory=list)
    # What to stock, most first. Meters that will prove sound are counted in `no_fault` instead.
    expected: dict[str, float] = field(default_factory=dict)
    no_fault: float = 0.0
    # The champion's fault types, as today's records spell them.
    fault_types: list[str] = field(default_factory=list)
    # Whether the diagnoses use how long each fault has been open.
    by_waiting: bool = False
    importance: dict[str, float] = field(default_factory=dict)
    # Columns that the champion needs and the records lack.
    lost_columns: list[str] = field(default_factory=list)
    track_record: TrackRecord = field(default_factory=TrackRecord)

    def notices(self) -> list[Notice]:
        return self.track_record.notices()


def newest_queue(workspace: Workspace, champion: str) -> tuple[Run, Diagnosed] | None:
    """The last run whose open faults this champion diagnosed."""
    for run in reversed(list_runs(workspace)):
        if (queue := run.find(Diagnosed)) and queue.champion == champion:
            return run, queue
    return None
