"""What `rates` and `forecast` start from: named files, or else a workspace's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import find_exports
from meterdx.fleet.model import FleetModel, fit_fleet
from meterdx.fleet.observation import combine, observe
from meterdx.fleet.open_faults import by_champion
from meterdx.fleet.outlook import notes_on
from meterdx.fleet.rates import ALERT_COLUMNS
from meterdx.history import History, preview
from meterdx.register import StoredRegister
from meterdx.register.concerned import COMMISSIONED
from meterdx.register.matching import Match
from meterdx.register.reading import attributes_of, fillable, newest_edition, read_register
from meterdx.schema import FAULT_TYPE
from meterdx.settings import Settings
from meterdx.wording import Notice
from meterdx.workspace import Workspace

RESULTS = (
    "meter_years", "failures", "rate", "lower", "upper", "expected", "ratio", "ratio_lower",
    "ratio_upper", "pooled_rate", "in_service", "alert", *ALERT_COLUMNS, "from", "to",
)  # fmt: skip


@dataclass(frozen=True)
class Question:
    workspace: Workspace
    settings: Settings
    exports: Sequence[Path] = ()
    register: Path | None = None
    as_of: date | None = None
    # The attributes that the answer is wanted by.
    by: Sequence[str] = ()


@dataclass(frozen=True)
class Grounds:
    model: FleetModel
    meters: pl.DataFrame
    match: Match
    notes: list[Notice]


def study_fleet(question: Question, on_wait: Callable[[str], None] = lambda _: None) -> Grounds:
    """Stores nothing."""
    workspace, settings = question.workspace, question.settings
    paths = find_exports(question.exports)
    meters, notes = _meters(question)
    diagnose = None
    if paths:
        lender = workspace if workspace.exists else None
        records = preview(paths, settings, lender, fillable(meters.columns)).records.collect()
    else:
        records = _history(workspace, settings, on_wait)
        # The champion has learned from the newest faults, so it has no say about an earlier date.
        if question.as_of is None:
            diagnose = by_champion(workspace, StoredRegister(workspace).fill(records))
    known = combine(records, meters)
    del records
    _check_attributes(question.by, known.attributes, meters)
    seen = observe(known, settings, question.as_of, diagnose)
    notes = [*notes_on(known, seen), *notes]
    match = known.match
    del known
    return Grounds(fit_fleet(seen, question.by), meters, match, notes)


def _meters(question: Question) -> tuple[pl.DataFrame, Sequence[Notice]]:
    stored = StoredRegister(question.workspace)
    if not question.register and (edition := stored.edition):
        meters = stored.meters()
        assert meters is not None
        return meters, edition.notes
    if not (path := question.register or question.settings.fleet.register_path):
        raise InputError(
            "Rates need the register of meters in service. Name it with --register, or store it "
            "with `meterdx train --register FILE`."
        )
    listing = read_register(newest_edition(path), question.settings, question.by)
    return listing.meters, listing.notes


def _history(
    workspace: Workspace, settings: Settings, on_wait: Callable[[str], None]
) -> pl.DataFrame:
    if workspace.exists:
        with workspace.locked(on_wait):
            if (records := History(workspace, settings).records()).height:
                return records
    raise InputError(f"The workspace {workspace.root} holds no faults. Name an export.")


def _check_attributes(by: Sequence[str], shared: Sequence[str], meters: pl.DataFrame) -> None:
    for name in by:
        if name == FAULT_TYPE:
            raise InputError("Rates go by attributes of meters. A forecast can go by fault_type.")
        if name in RESULTS:
            raise InputError(f"Cannot go by {name}: a result has that name. Rename the column.")
        if name in shared or (name == COMMISSIONED and "batch" not in shared):
            continue
        if name in attributes_of(meters) and meters[name].count():
            raise InputError(
                f"Cannot go by {name}: many failed meters are not in the register, and their "
                "records lack it. Export it with the faults, and name it in columns.categorical."
            )
        raise InputError(
            f"Cannot go by {name}: the register has no such attribute. "
            f"It has: {', '.join(shared) or 'none'}."
        )
