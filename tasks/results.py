"""What a run hands to people: the work list, the findings and the report."""

from meterdx.diagnosis.queue import Diagnosed
from meterdx.monitoring.findings import Findings
from meterdx.runs.results import Reported
from meterdx.runs.run import Run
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
        show(
            "work-list",
            "Open faults",
            f"The list is in {run.folder}",
            pages={f"Download {name}": f"runs/{run.id}/{name}" for name in queue.files},
            header=("fault type", "expected"),
            rows=list(queue.expected.items()),
        )


@shows(monitor, "defects and drift")
def show_defects(_: object, run: Run) -> None:
    if alerts := run.get(Findings).defects.alerts:
        show(
            "family-defects",
            "Possible family defects",
            "These are shares of failures, not failure rates.",
            header=("family", "fault type", "observed", "expected", "all failures", "active"),
            rows=[
                (
                    f"{each.level} {each.name}",
                    each.fault_type,
                    each.observed,
                    round(each.expected),
                    each.records,
                    "yes" if each.active else "no",
                )
                for each in alerts
            ],
        )


@shows(report, "report")
def show_attention(reported: Reported, run: Run) -> None:
    lines = [words(each) for each in reported.attention] or ["Nothing."]
    lines.append(f"The report is {run.folder / REPORT}")
    show("attention", "Needs attention", *lines, pages={"Open the report": f"runs/{run.id}/"})
