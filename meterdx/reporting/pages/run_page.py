"""The run's report. Each section is a template of its own, in templates/run/."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from meterdx.diagnosis.queue import Diagnosed
from meterdx.fleet.results import Assessed
from meterdx.models.registry import BASELINE
from meterdx.monitoring.findings import Findings
from meterdx.reporting import leaderboard
from meterdx.reporting.attention import Line
from meterdx.reporting.pages import charts, fleet_charts
from meterdx.reporting.pages.render import write_page
from meterdx.runs.card import Card
from meterdx.runs.releases import Decision, Releases
from meterdx.runs.results import (
    Cleaned,
    Divided,
    Encoding,
    Evaluation,
    Ingested,
    Resampled,
    Screened,
    Span,
)
from meterdx.runs.run import TRIAL, Run
from meterdx.scoring.metrics import Scores
from meterdx.wording import translator


@dataclass(frozen=True)
class Test:
    """How a model did on faults that it had not seen."""

    scores: Scores
    guessing: Scores
    rows: Span

    @classmethod
    def of(cls, run: Run, kind: str) -> Self | None:
        """None for a run of an earlier format, whose card is all that can be read."""
        evaluation, split = run.find(Evaluation), run.find(Divided)
        if not evaluation or not split:
            return None
        return cls(evaluation.entries[kind].scores, evaluation.entries[BASELINE].scores, split.test)


def write_report(run: Run, attention: list[Line], path: Path) -> None:
    language, queue, evaluation = run.settings.language, run.get(Diagnosed), run.get(Evaluation)
    champion = Releases.load(run.workspace).run(queue.champion)
    card = Card.load(champion)
    test = Test.of(champion, card.kind)
    assessed = run.get(Assessed)
    board = leaderboard.summaries(evaluation, language)
    write_page(
        path,
        "run.html",
        language,
        run=run,
        attention=attention,
        queue=queue,
        findings=run.get(Findings),
        fleet=assessed.outlook,
        fleet_notes=assessed.notes,
        fleet_charts=assessed.outlook and fleet_charts.figures(assessed.outlook, language),
        card=card,
        test=test,
        decision=run.get(Decision),
        ingested=run.get(Ingested),
        cleaned=run.get(Cleaned),
        screened=run.get(Screened),
        split=run.get(Divided),
        encoding=run.get(Encoding),
        resampled=run.find(Resampled, TRIAL),
        evaluation=evaluation,
        board=leaderboard.table(board, language),
        board_notes=[translator(language)(leaderboard.CAPTION), *leaderboard.notes(board)],
        calibration=test and charts.calibration(test.scores, language),
        track_record=charts.track_record(queue.track_record.weeks, language),
        curves=charts.curves({n: e.curves for n, e in evaluation.entries.items()}, language)[:2],
    )
