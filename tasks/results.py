"""What a run hands to people: the work list, the findings and the report."""

from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE

from meterdx.diagnosis.champion import Champion
from meterdx.reporting.attention import attention
from meterdx.runs.run import Run, Summary
from meterdx.stages import diagnose as diagnosing
from meterdx.stages import monitor as monitoring
from meterdx.stages import report as reporting
from meterdx.stages.finish import REPORT
from meterdx.workspace import Workspace
from tasks.dashboard import say, show


@task(cache_policy=NO_CACHE, task_run_name="diagnose open faults")
def diagnose(run: Run, workspace: Workspace) -> None:
    summary = diagnosing.diagnose(run, workspace=workspace)
    if summary["open"] and summary["files"]:
        say(f"Diagnosed {summary['open']:,} open faults")
        files = (str(run.folder / name) for name in summary["files"])
        rows = list(summary["expected"].items())
        show("work-list", "Open faults", *files, header=("fault type", "expected"), rows=rows)


@task(cache_policy=NO_CACHE, task_run_name="diagnose export")
def diagnose_export(export: Path, output: Path, workspace: Path, config: Path | None) -> Summary:
    summary = Champion(workspace, config).write_work_list(export, output)
    done = f"Diagnosed {summary['rows']:,} rows with champion {summary['champion']}"
    say(f"{done}: {output.absolute()}")
    lines = (str(output.absolute()), *summary["notes"])
    rows = list(summary["expected_faults"].items())
    show("diagnosis", done, *lines, header=("fault type", "expected"), rows=rows)
    return summary


@task(cache_policy=NO_CACHE, task_run_name="defects and drift")
def monitor(run: Run, workspace: Workspace) -> None:
    if alerts := monitoring.monitor(run, workspace=workspace)["defects"]["alerts"]:
        columns = [name for name in alerts[0] if name != "q_value"]
        show(
            "family-defects",
            "Possible family defects",
            "These are shares of failures, not failure rates.",
            header=[name.replace("_", " ") for name in columns],
            rows=[[alert[name] for name in columns] for alert in alerts],
        )


@task(cache_policy=NO_CACHE, task_run_name="report")
def report(run: Run) -> None:
    reporting.report(run)
    lines = attention(run) or ["Nothing."]
    show("attention", "Needs attention", *lines, f"The report is {run.folder / REPORT}")
