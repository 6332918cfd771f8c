"""What monitoring found, as it is stored with a run."""

from dataclasses import dataclass, field
from datetime import date
from typing import ClassVar, Literal

from meterdx.wording import Notice, column_title, notice

Level = Literal["batch", "manufacturer"]


@dataclass(frozen=True)
class Defect:
    """A family with too many of one fault type. The counts are of all its records."""

    level: Level
    name: str
    fault_type: str
    records: int  # its confirmed failures, of any type
    observed: int
    expected: float
    q_value: float
    still_open: int
    # The first and last such failure of the period in which they were too many.
    since: date
    until: date
    active: bool
    # How many of `observed` are in batches that have an alert of their own.
    in_reported_batches: int
    # The values that its meters share, by column.
    family: dict[str, str | None]
    # None without a warranty length, and without a register.
    within_warranty: int | None = None
    in_service: int | None = None
    # The meters concerned, relative to the run's folder.
    file: str | None = None

    @property
    def excess(self) -> float:
        return round(self.observed - self.expected, 1)

    def row(self) -> dict[str, object]:
        """Its line in defects.csv."""
        cells = {name: value for name, value in vars(self).items() if name != "family"}
        return cells | {"excess": self.excess}


@dataclass(frozen=True)
class Defects:
    # How many were tested. None if the records name no batch or manufacturer.
    families: int | None
    # Active ones first, then by excess failures.
    alerts: list[Defect] = field(default_factory=list)

    def notices(self) -> list[Notice]:
        if not (active := [alert for alert in self.alerts if alert.active]):
            return []
        first = active[0]
        return [
            notice(
                "family-defects",
                count=len(active),
                family=notice(f"family-{first.level}", name=first.name),
                observed=first.observed,
                records=first.records,
                fault_type=first.fault_type,
                expected=first.expected,
            )
        ]


@dataclass(frozen=True)
class Shift:
    """A value's share of the records. A fault type's allows for the laboratory's delays."""

    column: str
    value: str
    before: float
    now: float
    since: date


@dataclass(frozen=True)
class NewValues:
    count: int
    names: list[str]  # the commonest


@dataclass(frozen=True)
class Drift:
    since: date
    rows: int
    compared: bool
    shifts: list[Shift] = field(default_factory=list)
    new: dict[str, NewValues] = field(default_factory=dict)

    def notices(self) -> list[Notice]:
        if not self.shifts:
            return []
        largest = max(self.shifts, key=lambda shift: abs(shift.now - shift.before))
        return [
            notice(
                "drift",
                since=str(min(shift.since for shift in self.shifts)),
                columns=[*map(column_title, dict.fromkeys(each.column for each in self.shifts))],
                value=largest.value,
                before=largest.before,
                now=largest.now,
            )
        ]


@dataclass(frozen=True)
class Growing:
    """A screened-out fault type, `recent` of whose `records` are from the last `days`."""

    fault_type: str
    records: int
    recent: int
    days: int

    def notice(self) -> Notice:
        return notice("growing-type", **vars(self))


@dataclass(frozen=True)
class Leak:
    column: str
    # The share of records whose fault type it gives alone, if that is the sign.
    alone: float | None = None
    # Otherwise, the shares of open and of confirmed faults in which it is blank.
    blank: tuple[float, float] | None = None

    def notice(self) -> Notice:
        if self.blank:
            still_open, confirmed = self.blank
            return notice("leak-blank", column=self.column, open=still_open, confirmed=confirmed)
        return notice("leak-gives-answer", column=self.column, share=self.alone)


@dataclass(frozen=True)
class Findings:
    STAGE: ClassVar[str] = "findings"
    defects: Defects
    drift: Drift
    growing: list[Growing]
    leaks: list[Leak]
    # Each fault type's median days until it is confirmed. Empty where the records don't say.
    delays: dict[str, int]
