"""Ends a run: publishes its pages, frees disk, and marks it complete."""

import shutil

from meterdx.reporting.attention import attention
from meterdx.runs.releases import Releases
from meterdx.runs.run import CANDIDATE, TRIAL, Run, Summary, now, prune
from meterdx.stages.diagnose import WORK_LIST
from meterdx.stages.evaluate import COSTS, SCORES
from meterdx.stages.monitor import DEFECTS
from meterdx.system.storage import replacing
from meterdx.workspace import Workspace

REPORT = "report.html"
PUBLISHED = (REPORT, f"{WORK_LIST}.csv", f"{WORK_LIST}.xlsx", DEFECTS)
LEADERBOARD = ("model", "status", *SCORES, *COSTS, "resampling", "members", "notes")


def finish(run: Run, workspace: Workspace, keep_runs: int) -> None:
    # Copies, so that a dispatcher who edits the list leaves the run's own as it was.
    for name in PUBLISHED:
        if (run.folder / name).exists():
            with replacing(workspace.latest / name) as draft:
                shutil.copyfile(run.folder / name, draft)
        else:
            (workspace.latest / name).unlink(missing_ok=True)
    prune(workspace, keep_runs, Releases.load(workspace).protected)
    failed = [e["model"] for e in run["evaluate"]["leaderboard"] if e["status"] == "failed"]
    run.note("complete", {"at": now(), "failed_models": failed})
    # A candidate's encoded rows served only its refit.
    for name in ("train", "resampled"):
        (run.folder / CANDIDATE / f"{name}.parquet").unlink(missing_ok=True)


def outcome(run: Run, workspace: Workspace, ingested: Summary, *, unchanged: bool) -> Summary:
    """What `train --json` prints."""
    decision, evaluation = run["release"], run["evaluate"]
    return {
        "run": run.id,
        "unchanged": unchanged,
        "simulated": run.manifest["simulated"],
        "exports": ingested["receipts"],
        "records": run["clean"]["records"],
        "open": run["clean"]["open"],
        "dropped": run["clean"]["dropped"],
        "fault_types": run["screen"]["fault_types"],
        "screened_out": run["screen"]["screened_out"],
        "split": run["split"],
        "resampling": run.find(f"resample-{TRIAL}"),
        "leaderboard": [{k: e.get(k) for k in LEADERBOARD} for e in evaluation["leaderboard"]],
        "candidate": evaluation["chosen"],
        "promoted": decision["promoted"] and not unchanged,
        "reason": "No new records and no changed settings." if unchanged else decision["reason"],
        "champion": Releases.load(workspace).champion,
        "attention": attention(run),
        "expected_faults": run["diagnose"]["expected"],
        "work_list": [str(run.folder / name) for name in run["diagnose"]["files"]],
        "report": str(run.folder / REPORT),
    }
