"""Gathers what a run found that someone should act on. No line holds a ticket's text."""

import shlex
from typing import NamedTuple

from meterdx.diagnosis.queue import Diagnosed
from meterdx.fleet.results import Assessed
from meterdx.monitoring.findings import Findings
from meterdx.releasing.notices import about_the_champion, about_the_new_models
from meterdx.reporting.health import standing
from meterdx.runs.results import Encoding, Ingested
from meterdx.runs.run import Run
from meterdx.wording import Notice, notice

MANY_REJECTED = 0.05


class Line(NamedTuple):
    # The anchor of the report's section that says more.
    section: str
    notice: Notice


def by_section(run: Run) -> list[Line]:
    """Most urgent first: what stops the work list, what casts doubt on it, and then the fleet."""
    queue, found = run.get(Diagnosed), run.get(Findings)
    lost = [notice("lost-columns", columns=queue.lost_columns)] if queue.lost_columns else []
    gathered = (
        ("queue", lost),
        ("records", standing(run.workspace) + _about_the_exports(run.get(Ingested))),
        ("trust", about_the_champion(run) + queue.notices()),
        ("trust", [*(leak.notice() for leak in found.leaks), *run.get(Encoding).leaks.values()]),
        ("defects", found.defects.notices()),
        ("rates", run.get(Assessed).attention),
        ("records", [each.notice() for each in found.growing] + found.drift.notices()),
        ("models", about_the_new_models(run)),
    )
    return [Line(section, each) for section, notices in gathered for each in notices]


def attention(run: Run) -> list[Notice]:
    return [line.notice for line in by_section(run)]


def _about_the_exports(ingested: Ingested) -> list[Notice]:
    return ingested.notices + [
        notice(
            "many-rejected",
            **{key: each[key] for key in ("rejected", "rows", "file")},
            path=shlex.quote(each.get("path") or each["file"]),
        )
        for each in ingested.receipts
        if each["outcome"] == "added" and each["rejected"] > MANY_REJECTED * each["rows"]
    ]
