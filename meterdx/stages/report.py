"""Writes the run's report: one HTML page that works offline."""

from meterdx.diagnosis.queue import Diagnosed
from meterdx.reporting.attention import by_section
from meterdx.reporting.pages.run_page import write_report
from meterdx.runs.results import Reported
from meterdx.runs.run import Run, stage

REPORT = "report.html"


@stage(Reported)
def report(run: Run) -> Reported:
    lines = by_section(run)
    write_report(run, lines, run.folder / REPORT)
    return Reported(run.get(Diagnosed).champion, [line.notice for line in lines])
