"""From exports to encoded rows."""

import logging
from collections.abc import Sequence
from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE

from meterdx.runs.run import TRIAL, Run, Summary
from meterdx.settings import Settings
from meterdx.stages import encode as encoding
from meterdx.stages import ingest as ingesting
from meterdx.stages import prepare
from meterdx.stages import resample as resampling
from meterdx.workspace import Workspace
from tasks.dashboard import say, show

RECEIPT = ("file", "outcome", "rows", "accepted", "open", "duplicate", "rejected", "corrected")


@task(cache_policy=NO_CACHE, task_run_name="ingest")
def ingest(workspace: Workspace, settings: Settings, exports: Sequence[Path]) -> Summary:
    summary = ingesting.ingest(workspace, settings, exports)
    for each in summary["receipts"]:
        if each["outcome"] == "added":
            say(
                "Added {file}: {rows:,} rows, {accepted:,} accepted, {open:,} open, {duplicate:,} "
                "duplicate, {rejected:,} rejected; {corrected:,} records corrected".format(**each)
            )
        else:
            level = logging.WARNING if "refused" in each["outcome"] else logging.INFO
            say(each["message"] or f"{each['file']} is {each['outcome']}.", level)
    held = "The history holds {records:,} confirmed and {open_records:,} open records"
    say(held.format(**summary))
    rows = [[each[name] for name in (*RECEIPT, "message")] for each in summary["receipts"]]
    show("exports", "Exports", held.format(**summary), header=(*RECEIPT, "message"), rows=rows)
    return summary


@task(cache_policy=NO_CACHE, task_run_name="clean")
def clean(run: Run) -> None:
    summary = prepare.clean(run)
    for reason, count in summary["dropped"].items():
        say(f"Left out {count:,} rows: {reason}")
    rows = [("kept", summary["kept"]), ("open", summary["open"]), *summary["dropped"].items()]
    show("row-counts", "Row counts", header=("rows", "count"), rows=rows)


@task(cache_policy=NO_CACHE, task_run_name="screen")
def screen(run: Run) -> None:
    summary = prepare.screen(run)
    if rare := summary["screened_out"]:
        say("Screened out as rare: " + ", ".join(f"{n} ({count})" for n, count in rare.items()))
    rows = [(name, count, "kept") for name, count in summary["fault_types"].items()]
    rows += [(name, count, "screened out") for name, count in rare.items()]
    show("screening", "Screening", header=("fault type", "records", "outcome"), rows=rows)


@task(cache_policy=NO_CACHE, task_run_name="split")
def split(run: Run) -> None:
    summary = prepare.split(run)
    parts = (
        "{rows:,} {name} ({first} to {last})".format(name=n, **summary[n]) for n in prepare.PARTS
    )
    say(f"Split by {'date' if summary['method'] == 'date' else 'lot'}: {', '.join(parts)}")


@task(cache_policy=NO_CACHE, task_run_name="encode {side}")
def encode(run: Run, side: str) -> None:
    summary = encoding.encode(run, side)
    columns = ", ".join([*summary["levels"], *summary["numeric"], "the dates"])
    if side == TRIAL:
        say(f"Encoded {columns}; {summary['width']} columns for the papers' models")


@task(cache_policy=NO_CACHE, task_run_name="resample {side}", retries=1)
def resample(run: Run, side: str) -> None:
    summary = resampling.resample(run, side)
    if side == TRIAL:
        counts = (run["screen"]["fault_types"], summary["before"], summary["after"])
        rows = list(zip(*counts, strict=True))
        say("Resampled: " + ", ".join("{} {:,} to {:,}".format(*row) for row in rows))
        show("resampling", "Training rows", header=("fault type", "before", "after"), rows=rows)
