"""Takes each new edition of the register, and works out rates, alerts and the forecast from it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from meterdx.errors import InputError
from meterdx.fleet.results import Assessed, RateAlert
from meterdx.history import History
from meterdx.register import Edition, StoredRegister
from meterdx.register.reading import newest_edition, offered_by
from meterdx.runs.run import Run, stage
from meterdx.settings import Settings
from meterdx.wording import Notice, notice
from meterdx.workspace import Workspace

# Beyond this share, faults that the register doesn't know make its rates too low to trust.
MOST_UNMATCHED = 0.1
STALE_DAYS = 90
ALERTS_NAMED = 3


@dataclass(frozen=True)
class RegisterTaken:
    """`edition` is None unless one is new."""

    edition: Edition | None = None
    refusal: Notice | None = None


def supplied_columns(workspace: Workspace, settings: Settings, named: Path | None) -> set[str]:
    """What exports may lack, since the register that is held or about to be taken has it."""
    supplied = set(StoredRegister(workspace).columns)
    if named:
        return supplied | {*offered_by(newest_edition(named), settings)}
    if not supplied and settings.fleet.register_path:
        # `take_register` tells what is wrong with it.
        with suppress(InputError):
            return {*offered_by(newest_edition(settings.fleet.register_path), settings)}
    return supplied


def take_register(workspace: Workspace, settings: Settings, named: Path | None) -> RegisterTaken:
    """After the exports. Unattended, a bad edition leaves the one before in use."""
    register, history = StoredRegister(workspace), History(workspace, settings)
    before, path, refusal = register.edition, named or settings.fleet.register_path, None
    try:
        if path:
            register.add(newest_edition(path), settings, history.records(), named=bool(named))
    except InputError as error:
        if named:
            raise
        refusal = notice("register_refused", cause=str(error))
    register.note_refusal(refusal)
    return RegisterTaken(register.edition if register.edition != before else None, refusal)


@stage(Assessed)
def assess_fleet(run: Run) -> Assessed:
    register = StoredRegister(run.workspace)
    edition, meters = register.edition, register.meters()
    if edition is None or meters is None:
        return Assessed()
    # Imported here, so that SciPy's 40 MB are not held while the trainers run.
    from meterdx.fleet.observation import combine, observe
    from meterdx.fleet.open_faults import by_champion
    from meterdx.fleet.outlook import look_ahead, notes_on

    records = run.table("records")
    try:
        known = combine(records, meters)
        seen = observe(known, run.settings, diagnose=by_champion(run.workspace, records))
        outlook = look_ahead(known, seen, meters, run.settings, run.folder)
    except InputError as error:
        return Assessed(attention=[notice("no_outlook", cause=str(error))])
    attention = _about_alerts([alert for alert in outlook.alerts if alert.active])
    if known.match.unmatched > MOST_UNMATCHED * known.match.faults:
        attention.append(notice("faults_unmatched", faults=known.match.unmatched))
    if (outlook.as_of - edition.dated).days > STALE_DAYS:
        attention.append(notice("register_stale", dated=str(edition.dated)))
    return Assessed(outlook, [*notes_on(known, seen), *edition.notes], attention)


def _about_alerts(active: list[RateAlert]) -> list[Notice]:
    told = [
        notice(
            "fails_too_often" if alert.fault_type is None else "fails_too_often_with",
            name=alert.name,
            fault_type=alert.fault_type or "",
            since=str(alert.since),
            failures=alert.failures,
            expected=alert.expected,
            in_service=alert.in_service,
        )
        for alert in active[:ALERTS_NAMED]
    ]
    if len(active) > ALERTS_NAMED:
        told.append(notice("more_fail_too_often", count=len(active) - ALERTS_NAMED))
    return told
