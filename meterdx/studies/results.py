"""A study's tables and page."""

import polars as pl

from meterdx.exports import write_table
from meterdx.reporting.leaderboard import COLUMNS
from meterdx.reporting.pages import charts
from meterdx.reporting.pages.render import write_page
from meterdx.runs.results import Resampled, Screened
from meterdx.runs.run import TRIAL, Summary
from meterdx.studies.designs import DESIGNS
from meterdx.studies.trials import Study

SCORES = ("accuracy", "macro_f1", "log_loss")
MEASURES = (*COLUMNS, "most_probable_accuracy", "most_probable_macro_f1")
KEYS = ("variant", "model")


def write_results(study: Study, entries: list[Summary]) -> Summary:
    columns = dict.fromkeys((*KEYS, "status"), pl.String) | {"repeat": pl.Int64}
    results = pl.DataFrame(entries, schema=columns | dict.fromkeys(MEASURES, pl.Float64))
    results = results.with_columns(notes=pl.Series([" ".join(e["notes"]) for e in entries]))
    statistics = {"median": pl.Expr.median, "mean": pl.Expr.mean, "sd": pl.Expr.std}
    variants = [variant.label for variant in DESIGNS[study.name].variants]
    summary = (
        results.filter(status="ok")
        .group_by(KEYS)
        .agg(
            pl.len().alias("trials"),
            *(of(pl.col(m)).alias(f"{m}_{s}") for m in MEASURES for s, of in statistics.items()),
        )
        .sort(pl.col("variant").cast(pl.Enum(variants)), "log_loss_mean")
    )
    write_table(results, study.folder / "results.csv")
    write_table(summary, study.folder / "summary.csv")

    rows, first = summary.to_dicts(), study.trials[0].run
    examples = [e for e in entries if e["repeat"] == 1 and e["status"] == "ok"]
    named = {f"{e['model']}, {e['variant']}": e for e in examples if e["model"] != "baseline"}
    failed = [e for e in entries if e["status"] != "ok"]
    write_page(
        study.folder / "report.html",
        "study.html",
        study=study,
        question=DESIGNS[study.name].question,
        table=table(rows),
        failed=failed,
        types=list(first.get(Screened).fault_types),
        resampling=first.find(Resampled, TRIAL),
        examples=named,
        bars=[charts.study_bars(rows, m) for m in ("macro_f1", "log_loss", "train_seconds")],
        curves=[charts.curves(named, key) for key in charts.CURVES],
    )
    return {
        "study": study.name,
        "splits": study.splits,
        "summary": rows,
        "failed": [{key: each[key] for key in (*KEYS, "repeat", "notes")} for each in failed],
        "folder": str(study.folder),
        "report": str(study.folder / "report.html"),
    }


def table(rows: list[Summary]) -> tuple[list[str], list[list[str]]]:
    """Means with their spread, and the median macro-F1 that paper A reports."""

    def spread(row: Summary, name: str) -> str:
        sd = row[f"{name}_sd"]
        return f"{row[f'{name}_mean']:.3f}" + ("" if sd is None else f" ± {sd:.3f}")

    header = [*KEYS, "accuracy", "macro-F1", "log loss", "median F1", "train s", "CPU %", "peak MB"]
    return header, [
        [
            *(row[key] for key in KEYS),
            *(spread(row, name) for name in SCORES),
            f"{row['macro_f1_median']:.3f}",
            f"{row['train_seconds_mean']:.1f}",
            f"{row['cpu_percent_mean']:.0f}",
            f"{row['peak_rss_mb_mean']:,.0f}",
        ]
        for row in rows
    ]
