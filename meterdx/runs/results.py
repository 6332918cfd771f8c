"""What each stage of a run found. `STAGE` names the file that it is stored in."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, ClassVar

from meterdx.scoring.calibration import Taught
from meterdx.scoring.metrics import Scores
from meterdx.wording import Notice


@dataclass(frozen=True)
class Ingested:
    STAGE: ClassVar[str] = "ingest"
    # None if exports were named.
    inbox: str | None
    # One for each file, as `train --json` prints them.
    receipts: list[dict[str, Any]]
    # Of the whole history.
    exports: int
    rows: int
    records: int
    open_records: int
    notices: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Cleaned:
    STAGE: ClassVar[str] = "clean"
    records: int
    open: int
    dropped: dict[str, int]
    kept: int


@dataclass(frozen=True)
class Screened:
    STAGE: ClassVar[str] = "screen"
    # With their counts, in the order of the models' columns.
    fault_types: dict[str, int]
    screened_out: dict[str, int]
    kept: int


@dataclass(frozen=True)
class Span:
    rows: int
    first: date
    last: date
    counts: list[int]


@dataclass(frozen=True)
class Divided:
    STAGE: ClassVar[str] = "split"
    method: str
    train: Span
    validation: Span
    test: Span


@dataclass(frozen=True)
class Encoding:
    STAGE: ClassVar[str] = "encode"
    # By part of the split.
    rows: dict[str, int]
    # Of the papers' models' input.
    width: int
    # The text columns that were left out because they give the answer away.
    leaks: dict[str, Notice] = field(default_factory=dict)


@dataclass(frozen=True)
class Resampled:
    STAGE: ClassVar[str] = "resample"
    before: list[int]
    after: list[int]


@dataclass(frozen=True)
class Cost:
    train_seconds: float
    model_bytes: int
    rows_per_second: float
    # Of the whole process, and so only known where a model had one of its own.
    cpu_percent: float = 0
    peak_rss_mb: float = 0


@dataclass(frozen=True)
class Trained:
    STAGE: ClassVar[str] = "train-trial"
    resampling: str
    # The validation log loss under each resampling method.
    tried: dict[str, float]
    chosen: dict[str, float]
    curves: dict[str, list[float]]
    notes: list[Notice]
    cost: Cost


@dataclass(frozen=True)
class Entry:
    """One row of the leaderboard."""

    model: str
    members: dict[str, float]
    validation_loss: float
    # Its mean and standard error on validation rows.
    association: tuple[float, float]
    beats_baseline: bool
    scores: Scores
    cost: Cost
    notes: list[Notice]
    resampling: str | None = None
    curves: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    STAGE: ClassVar[str] = "evaluate"
    # Best first.
    entries: dict[str, Entry]
    # Why each model that failed did so.
    failures: dict[str, str]
    chosen: str
    beats_baseline: bool

    @property
    def candidate(self) -> Entry:
        return self.entries[self.chosen]


@dataclass(frozen=True)
class RefitPlan:
    STAGE: ClassVar[str] = "plan-refit"
    members: list[str]
    # The fits on rolling windows that supply out-of-time rows.
    windows: list[str]
    # Whether earlier champions' predictions supply them instead.
    carried: bool


@dataclass(frozen=True)
class Refitted:
    STAGE: ClassVar[str] = "train-candidate"
    taught: Taught
    notes: list[Notice]


@dataclass(frozen=True)
class Reported:
    STAGE: ClassVar[str] = "report"
    champion: str
    attention: list[Notice]
