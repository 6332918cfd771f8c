"""What a run keeps of the fleet. The report reads it, and needs none of the statistics."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, ClassVar

from meterdx.system.storage import plain
from meterdx.wording import Notice, words

RATES, FORECAST = "rates.csv", "forecast.csv"


@dataclass(frozen=True)
class RateAlert:
    # "batch", "manufacturer" or "power_supply_unit", or whatever `rates` was asked by.
    level: str
    family: dict[str, str | None]
    # None if no one type stands out.
    fault_type: str | None
    # Its first and last failure in the months when there were too many.
    since: date
    until: date
    active: bool
    # Of one fault type, only confirmed faults count. `still_open` may yet join them.
    failures: int
    still_open: int
    expected: float
    excess: int
    probability: float
    in_service: int
    # Of `failures`; None without a warranty in the settings.
    within_warranty: int | None
    # The meters concerned, relative to the run's folder.
    file: str | None = None

    @property
    def name(self) -> str:
        return " / ".join(filter(None, self.family.values()))


@dataclass(frozen=True)
class LifeCurves:
    """Of the meters that reach the first of the `years`, were none removed while sound."""

    years: list[float]
    at_risk: list[int]
    failed: dict[str, list[float]]


@dataclass(frozen=True)
class Rate:
    """Failures per meter-year, with their 95% interval."""

    name: str
    meter_years: float
    failures: float
    rate: float
    lower: float
    upper: float
    ratio: float | None


@dataclass(frozen=True)
class Due:
    """Failures to come, with their 95% interval. `name` is a month, a fault type or nothing."""

    name: str
    expected: float
    lower: int
    upper: int


@dataclass(frozen=True)
class Stock:
    months: int
    until: date
    total: Due
    by_type: list[Due]


@dataclass(frozen=True)
class Hindsight:
    """A quarter's forecast from what was known before it, and what happened."""

    as_of: date
    forecast: Due
    actual: int
    # The fault types' absolute errors, as a share of the failures.
    error_by_type: float


@dataclass(frozen=True)
class Outlook:
    as_of: date
    in_service: int
    overall: Rate
    # By attribute: the values with the highest ratios.
    highest: dict[str, list[Rate]]
    alerts: list[RateAlert]
    life: LifeCurves
    stock: list[Stock]
    # The failures of each recent month, and those due in each month ahead.
    past: dict[str, int]
    ahead: list[Due]
    hindsight: list[Hindsight]


@dataclass(frozen=True)
class Assessed:
    """`outlook` is None without a register, or if `attention` says why there can be none."""

    STAGE: ClassVar[str] = "fleet"
    outlook: Outlook | None = None
    # How the register was read and matched.
    notes: list[Notice] = field(default_factory=list)
    attention: list[Notice] = field(default_factory=list)


def summary(assessed: Assessed | None) -> dict[str, Any] | None:
    """What `train --json` says of the fleet. None without a register."""
    if not assessed or not assessed.outlook:
        return None
    shown = ("as_of", "in_service", "overall", "alerts", "stock", "hindsight")
    figures = {name: plain(getattr(assessed.outlook, name)) for name in shown}
    return figures | {"notes": [words(note) for note in assessed.notes]}
