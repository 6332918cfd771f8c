"""A study's tables and page."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec
import polars as pl

from meterdx.exports import write_table
from meterdx.models.registry import BASELINE
from meterdx.reporting.leaderboard import COLUMNS
from meterdx.reporting.pages import charts
from meterdx.reporting.pages.render import write_page
from meterdx.runs.results import Resampled, Screened
from meterdx.runs.run import TRIAL, Summary
from meterdx.scoring.metrics import Scores
from meterdx.studies.designs import DESIGNS
from meterdx.studies.trials import Study
from meterdx.studies.verdicts import Score, Verdict, judge
from meterdx.system.storage import plain
from meterdx.wording import translator

SCORES = ("accuracy", "macro_f1", "log_loss")
COSTS = ("train_seconds", "cpu_percent", "peak_rss_mb")
MEASURES = (*COLUMNS, "most_probable_accuracy", "most_probable_macro_f1")
KEYS = ("variant", "model")


@dataclass(frozen=True)
class Outcome(Scores):
    """One model in one trial."""

    variant: str
    model: str
    repeat: int
    curves: dict[str, list[float]]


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

    rows, failed = summary.to_dicts(), [each for each in entries if each["status"] != "ok"]
    outcomes = msgspec.convert([each for each in entries if each["status"] == "ok"], list[Outcome])
    verdicts = _verdicts(study, outcomes)
    _write_page(study, rows, failed, outcomes, verdicts)
    return {
        "study": study.name,
        "splits": study.splits,
        "summary": rows,
        "verdicts": [
            {"among": about, **plain(verdict), "tied": verdict.tied}
            for about, verdict in verdicts.items()
        ],
        "failed": [{key: each[key] for key in (*KEYS, "repeat", "notes")} for each in failed],
        "folder": str(study.folder),
        "report": str(study.folder / "report.html"),
    }


def _verdicts(study: Study, outcomes: list[Outcome]) -> dict[str, Verdict]:
    """By macro-F1: among the models if there is one variant, and else among each one's variants."""
    variants = {variant.label: variant for variant in DESIGNS[study.name].variants}
    contests: dict[str, dict[str, dict[int, Score]]] = defaultdict(lambda: defaultdict(dict))
    for each in outcomes:
        score = Score(each.macro_f1, each.intervals["macro_f1"])
        if len(variants) == 1:
            contests[each.variant][each.model][each.repeat] = score
        elif each.model != BASELINE:
            about = f"{each.model}, labels shuffled" if variants[each.variant].shuffled else None
            contests[about or each.model][each.variant][each.repeat] = score
    split = study.trials[0].settings.split
    test_per_training = split.test_share / (1 - split.test_share - split.validation_share)
    found = {about: judge(scores, test_per_training) for about, scores in contests.items()}
    return {about: verdict for about, verdict in found.items() if verdict}


def _write_page(
    study: Study,
    rows: list[Summary],
    failed: list[Summary],
    outcomes: list[Outcome],
    verdicts: dict[str, Verdict],
) -> None:
    settings, first = study.trials[0].settings, [each for each in study.trials if not each.repeat]
    examples = {
        f"{each.model}, {each.variant}": each
        for each in outcomes
        if each.repeat == 1 and each.model != BASELINE
    }
    write_page(
        study.folder / "report.html",
        "study.html",
        settings.language,
        study=study,
        design=DESIGNS[study.name],
        settings=settings,
        verdicts=verdicts,
        rows=rows,
        table=table(rows, settings.language),
        failed=failed,
        screened=first[0].run.get(Screened),
        resampled=next(filter(None, (each.run.find(Resampled, TRIAL) for each in first)), None),
        examples=examples,
        curves=charts.curves({name: e.curves for name, e in examples.items()}, settings.language),
    )


def table(rows: list[Summary], language: str = "en") -> tuple[list[str], list[list[str]]]:
    """Means with their spread, and the median macro-F1 that paper A reports."""
    _ = translator(language)

    def spread(row: Summary, name: str) -> str:
        sd = row[f"{name}_sd"]
        return f"{row[f'{name}_mean']:.3f}" + ("" if sd is None else f" ± {sd:.3f}")

    scores, costs = ([_(COLUMNS[name][0]) for name in names] for names in (SCORES, COSTS))
    header = [_("variant"), _("model"), *scores, _("median F1"), *costs]
    return header, [
        [
            *(row[key] for key in KEYS),
            *(spread(row, name) for name in SCORES),
            f"{row['macro_f1_median']:.3f}",
            *(COLUMNS[name][1].format(row[f"{name}_mean"]) for name in COSTS),
        ]
        for row in rows
    ]
