"""What a run hands to people: the work list, the findings and the report."""

from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE

from meterdx.diagnosis.champion import Champion
from meterdx.runs.results import Diagnosed, Monitored, Reported
from meterdx.runs.run import Run, Summary
from meterdx.stages.diagnose import diagnose
from meterdx.stages.monitor import monitor
from meterdx.stages.report import REPORT, report
from meterdx.wording import words
from tasks.dashboard import say, show
from tasks.registry import shows


@shows(diagnose, "diagnose open faults")
def show_work_list(queue: Diagnosed, run: Run) -> None:
    if queue.open and queue.files:
        say(f"Diagnosed {queue.open:,} open faults")
        files = (str(run.folder / name) for name in queue.files)
        rows = list(queue.expected.items())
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


@shows(monitor, "defects and drift")
def show_defects(monitored: Monitored, _: Run) -> None:
    if alerts := monitored.found["defects"]["alerts"]:
        columns = [name for name in alerts[0] if name != "q_value"]
        show(
            "family-defects",
            "Possible family defects",
            "These are shares of failures, not failure rates.",
            header=[name.replace("_", " ") for name in columns],
            rows=[[alert[name] for name in columns] for alert in alerts],
        )


@shows(report, "report")
def show_attention(reported: Reported, run: Run) -> None:
    lines = [words(each) for each in reported.attention] or ["Nothing."]
    show("attention", "Needs attention", *lines, f"The report is {run.folder / REPORT}")
