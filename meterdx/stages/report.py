"""Writes the run's report: one HTML page that works offline."""

from meterdx.models.registry import BASELINE
from meterdx.reporting import leaderboard
from meterdx.reporting.attention import attention
from meterdx.reporting.pages import charts
from meterdx.reporting.pages.render import write_page
from meterdx.runs.run import TRIAL, Run, Summary, stage
from meterdx.stages.evaluate import chosen_entry
from meterdx.stages.finish import REPORT


@stage
def report(run: Run) -> Summary:
    board = run["evaluate"]["leaderboard"]
    usable = {entry["model"]: entry for entry in board if entry["status"] == "ok"}
    chosen = chosen_entry(run["evaluate"])
    types = list(run["screen"]["fault_types"])
    resampling = run.find(f"resample-{TRIAL}")
    queue, found = run["diagnose"], run["monitor"]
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
        attention=attention(run),
        types=types,
        chosen=chosen,
        baseline=usable[BASELINE],
        usable=usable,
        board=leaderboard.table(board),
        board_notes=[leaderboard.CAPTION, *leaderboard.notes(board)],
        encoded=run[f"encode-{TRIAL}"],
        figures=figures,
        **found,
        **{name: run[name] for name in ("ingest", "clean", "screen", "split", "release")},
        queue=queue,
    )
    return {"file": REPORT}
