"""A work list for one export, which can be downloaded from the run's page."""

import shutil
from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run

from meterdx.diagnosis.champion import Champion
from meterdx.runs.run import Summary
from meterdx.system.storage import replacing
from meterdx.workspace import Workspace
from tasks.dashboard import say, show

RESULTS = "results"
KEPT = 20


@task(cache_policy=NO_CACHE, task_run_name="diagnose export")
def diagnose_export(
    export: Path, output: Path | None, workspace: Path, config: Path | None
) -> Summary:
    champion, folder = Champion(workspace, config), Workspace.open(workspace).root / RESULTS
    download = folder / f"work-list-{flow_run.id}{output.suffix.lower() if output else '.xlsx'}"
    summary = champion.write_work_list(export, output or download)
    if output:
        with replacing(download) as draft:
            shutil.copyfile(output, draft)
    for old in sorted(folder.glob("work-list-*"), key=lambda path: path.stat().st_mtime)[:-KEPT]:
        old.unlink(missing_ok=True)

    done = f"Diagnosed {summary['rows']:,} rows with champion {summary['champion']}"
    path = (output or download).absolute()
    say(f"{done}: {path}")
    show(
        "diagnosis",
        done,
        str(path),
        *summary["notes"],
        pages={"Download the work list": f"{RESULTS}/{download.name}"},
        header=("fault type", "expected"),
        rows=list(summary["expected_faults"].items()),
    )
    return summary
