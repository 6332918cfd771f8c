"""A backtest's scores, table and page."""

from datetime import timedelta

import numpy as np
import polars as pl

from meterdx.exports import write_table
from meterdx.reporting.pages import backtest_page
from meterdx.runs.run import Summary
from meterdx.scoring import metrics
from meterdx.scoring.probability import log
from meterdx.studies.backtest import Backtest, Period


def of_period(backtest: Backtest, period: Period) -> Summary:
    said = pl.read_parquet(backtest.said(period), glob=False)
    last = period.end - timedelta(days=1)
    facts = said.select("kind", "promoted", "set_aside").row(0, named=True)
    return {"period": period.number, "first": str(period.first), "last": str(last)} | (
        _scores(said) | facts
    )


def summarise(backtest: Backtest) -> Summary:
    periods = [of_period(backtest, each) for each in backtest.periods]
    every = pl.concat(pl.read_parquet(backtest.said(each), glob=False) for each in backtest.periods)
    summary = _scores(every) | {
        "periods": periods,
        "simulated": backtest.simulated,
        "report": str(backtest.folder / "report.html"),
    }
    write_table(pl.DataFrame(periods), backtest.folder / "periods.csv")
    backtest_page.write(backtest.folder / "report.html", summary, backtest.settings)
    return summary


def _scores(said: pl.DataFrame) -> Summary:
    """A fault of a type that was not learned yet counts as missed, and has no log loss."""
    names = pl.Enum(pl.concat([said[c] for c in ("truth", "diagnosis", "baseline")]).unique())
    truth = said["truth"].cast(names).to_physical().to_numpy().astype(int)

    def three(diagnosis: str, probability: str) -> Summary:
        diagnoses = said[diagnosis].cast(names).to_physical().to_numpy().astype(int)
        matrix = metrics.confusion(truth, diagnoses, len(names.categories))
        chances = said[probability].drop_nulls().to_numpy()
        return {
            "accuracy": float(metrics.accuracy(matrix)),
            "macro_f1": float(metrics.macro_f1(matrix)),
            "log_loss": float(-np.mean(log(chances))) if len(chances) else None,
        }

    guessing = three("baseline", "baseline_probability")
    return {
        "rows": said.height,
        "unlearned": said["probability"].null_count(),
        **three("diagnosis", "probability"),
        "most_probable_accuracy": (said["most_probable"] == said["truth"]).mean(),
        "coverage": said["covered"].mean(),
        **{f"baseline_{name}": score for name, score in guessing.items()},
    }
