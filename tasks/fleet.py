"""The register, and what follows from it: failure rates, alerts and the forecast."""

from pathlib import Path

from meterdx.fleet.results import FORECAST, RATES, Assessed
from meterdx.runs.run import Run
from meterdx.settings import Settings
from meterdx.stages.fleet import RegisterTaken, assess_fleet, take_register
from meterdx.wording import words
from meterdx.workspace import Workspace
from tasks.dashboard import say, show, warn
from tasks.registry import shows


@shows(take_register, "take the register")
def show_register(taken: RegisterTaken, _: Workspace, __: Settings, ___: Path | None) -> None:
    if taken.refusal:
        warn(words(taken.refusal))
    if edition := taken.edition:
        line = f"{edition.name}: {edition.in_service:,} meters in service"
        line += f"; {edition.gone:,} have gone since the edition before" * bool(edition.gone)
        say(line)
        show("register", "Register", line, *map(words, edition.notes))


@shows(assess_fleet, "failure rates and forecast")
def show_outlook(assessed: Assessed, run: Run) -> None:
    if not (outlook := assessed.outlook):
        return
    say(words(assessed.notes[0]))
    show(
        "failure-rates",
        "Failure rates",
        f"{outlook.overall.rate:.2%} a year, with {outlook.in_service:,} meters in service.",
        *map(words, assessed.notes),
        f"Each batch's rate is in {run.folder / RATES}",
        header=("alert", "fault type", "since", "active", "failures", "excess", "in service"),
        rows=[
            (
                alert.name,
                alert.fault_type or "any",
                alert.since,
                "yes" if alert.active else "no",
                alert.failures,
                alert.excess,
                alert.in_service,
            )
            for alert in outlook.alerts
        ],
    )
    stock = outlook.stock[0]
    show(
        "spares-forecast",
        f"Failures to come by {stock.until}",
        f"Each month's are in {run.folder / FORECAST}",
        header=("fault type", "expected", "95% from", "to"),
        rows=[
            (due.name or "all", round(due.expected), due.lower, due.upper)
            for due in (*stock.by_type, stock.total)
        ],
    )
