"""Writes the run's report: one HTML page that works offline."""

from meterdx.models.registry import BASELINE
from meterdx.reporting import leaderboard
from meterdx.reporting.attention import attention
from meterdx.reporting.pages import charts
from meterdx.reporting.pages.render import write_page
from meterdx.runs.releases import Decision
from meterdx.runs.results import (
    Cleaned,
    Diagnosed,
    Divided,
    Encoding,
    Evaluation,
    Ingested,
    Monitored,
    Reported,
    Resampled,
    Screened,
)
from meterdx.runs.run import TRIAL, Run, stage
from meterdx.system.storage import plain
from meterdx.wording import words

REPORT = "report.html"


@stage(Reported)
def report(run: Run) -> Reported:
    evaluation, notices = run.get(Evaluation), attention(run)
    board = leaderboard.summaries(evaluation)
    usable = {name: leaderboard.in_full(entry) for name, entry in evaluation.entries.items()}
    chosen = usable[evaluation.chosen]
    types = list(run.get(Screened).fault_types)
    resampling = plain(run.find(Resampled, TRIAL))
    queue, found = plain(run.get(Diagnosed)), run.get(Monitored).found
    decision = run.get(Decision)
    figures = {
        "queue": charts.bars(
            "Expected faults in the queue", queue["expected"], {"": queue["expected"].values()}
        ),
        "resampling": resampling
        and charts.bars(
            "Training rows before and after resampling, for the papers' models",
            types,
            {when: resampling[when] for when in ("before", "after")},
        ),
        "scores": [charts.intervals(list(usable.values()), s) for s in ("macro_f1", "log_loss")],
        "curves": [charts.curves(usable, key) for key in ("loss", "validation_loss")],
        "calibration": charts.calibration(chosen["reliability"]),
        "importance": charts.bars(
            "What matters to the champion: mean effect on the log odds",
            queue["importance"],
            {"": queue["importance"].values()},
            digits=2,
        ),
        "track_record": charts.track_record(found["track_record"]["weeks"]),
    }
    write_page(
        run.folder / REPORT,
        "run.html",
        run=run,
        attention=[words(each) for each in notices],
        types=types,
        chosen=chosen,
        baseline=usable[BASELINE],
        usable=usable,
        board=leaderboard.table(board),
        board_notes=[leaderboard.CAPTION, *leaderboard.notes(board)],
        encoded=run.get(Encoding).rows,
        figures=figures,
        **found,
        **{kind.STAGE: plain(run.get(kind)) for kind in (Ingested, Cleaned, Screened, Divided)},
        release=decision.summary() | {"promoted": decision.promoted},
        queue=queue,
    )
    return Reported(queue["champion"], notices)
