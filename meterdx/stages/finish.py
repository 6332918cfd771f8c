"""Ends a run: publishes its pages, frees disk, and marks it complete."""

import shutil

from meterdx.diagnosis.queue import WORK_LIST, Diagnosed
from meterdx.fleet.results import FORECAST, RATES, Assessed, summary
from meterdx.register.concerned import ALERTS
from meterdx.reporting import leaderboard
from meterdx.reporting.notify import Notifier
from meterdx.reporting.status import note_success
from meterdx.runs.releases import Decision, Releases
from meterdx.runs.results import (
    Cleaned,
    Divided,
    Evaluation,
    Ingested,
    Reported,
    Resampled,
    Screened,
)
from meterdx.runs.run import CANDIDATE, TRIAL, Completed, Run, Summary, now, prune
from meterdx.settings import Settings
from meterdx.stages.monitor import DEFECTS
from meterdx.stages.report import REPORT
from meterdx.system.storage import plain, replacing
from meterdx.wording import words

NOTHING_NEW = "No new records and no changed settings since run {}. Nothing to do."
PUBLISHED = (REPORT, f"{WORK_LIST}.csv", f"{WORK_LIST}.xlsx", DEFECTS, RATES, FORECAST)


def publish(run: Run) -> None:
    """Copies, so that a dispatcher who edits the list leaves the run's own as it was."""
    latest = run.workspace.latest
    alerts = {
        f"{ALERTS}/{p.name}" for top in (run.folder, latest) for p in top.glob(f"{ALERTS}/*.csv")
    }
    for name in (*sorted(alerts), *PUBLISHED):
        if (run.folder / name).exists():
            with replacing(latest / name) as draft:
                shutil.copyfile(run.folder / name, draft)
        else:
            (latest / name).unlink(missing_ok=True)


def finish(run: Run, keep_runs: int) -> None:
    prune(run.workspace, keep_runs, Releases.load(run.workspace).protected)
    run.keep(Completed(now(), list(run.get(Evaluation).failures)))
    # A candidate's encoded rows served only its refit.
    for name in ("train", "resampled"):
        (run.folder / CANDIDATE / f"{name}.parquet").unlink(missing_ok=True)
    for window in run.folder.glob("window-*"):
        shutil.rmtree(window)


def sign_off(
    run: Run, ingested: Ingested, settings: Settings, notifier: Notifier, *, unchanged: bool
) -> Summary:
    """The last step of a command that has ended well."""
    notifier.tell_if_held_back(run.get(Decision))
    note_success(run.workspace, settings.operation.stale_after_hours)
    return outcome(run, ingested, unchanged=unchanged)


def outcome(run: Run, ingested: Ingested, *, unchanged: bool) -> Summary:
    """What `train --json` prints."""
    decision, evaluation = run.get(Decision), run.get(Evaluation)
    cleaned, screened, queue = run.get(Cleaned), run.get(Screened), run.get(Diagnosed)
    return {
        "run": run.id,
        "unchanged": unchanged,
        "simulated": run.manifest.simulated,
        "exports": ingested.receipts,
        "records": cleaned.records,
        "open": cleaned.open,
        "dropped": cleaned.dropped,
        "fault_types": screened.fault_types,
        "screened_out": screened.screened_out,
        "split": plain(run.get(Divided)),
        "resampling": plain(run.find(Resampled, TRIAL)),
        "leaderboard": leaderboard.summaries(evaluation),
        "candidate": evaluation.chosen,
        "promoted": decision.promoted and not unchanged,
        "reason": "No new records and no changed settings."
        if unchanged
        else words(decision.reason),
        "champion": Releases.load(run.workspace).champion,
        "attention": [words(each) for each in run.get(Reported).attention],
        "expected_faults": queue.expected,
        "work_list": [str(run.folder / name) for name in queue.files],
        "fleet": summary(run.find(Assessed)),
        "report": str(run.folder / REPORT),
    }
