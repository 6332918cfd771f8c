"""How good the forecasts are: on a real fleet a quarter ahead, and on simulated ones a year ahead.

    python benchmarks/spares.py real REGISTER FAULTS [--first 2014-03-31] [--last 2016-06-30]
    python benchmarks/spares.py simulated [--fleets 6]

The error is the sum of absolute errors over the sum of failures. The interval score is the 95%
interval's width plus 40 times any miss, averaged.
"""

import argparse
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from meterdx.exports import read_export
from meterdx.fleet.forecast import Forecast
from meterdx.fleet.model import fit_fleet
from meterdx.fleet.observation import combine, observe
from meterdx.register.reading import read_register
from meterdx.settings import Settings
from meterdx.simulation.register import Population, simulate_fleet
from meterdx.simulation.simulator import LAST_DAY

SETTINGS = Settings()
FLEETS = {
    "plain": Population(meters=400_000),
    "young": Population(meters=600_000, years_installing=6, years_recorded=3),
    "replaced at 8 years": Population(meters=600_000, replaced_at=8),
    "uneven, late defects": Population(meters=400_000, batch_spread=0.35, late_share=0.5),
}


def trial(records, meters, as_of, months, by):
    """A forecast from the files as they stood on `as_of`, beside what then happened."""
    past = records.filter(pl.col("fault_date") <= as_of)
    then = meters.filter(pl.col("operation_date") <= as_of).with_columns(
        pl.when(pl.col("removal_date") <= as_of).then("removal_date")
    )
    model = fit_fleet(observe(combine(past, then), SETTINGS, as_of))
    table = Forecast(model, months).table([by])
    later = pl.col("fault_date").is_between(table["from"][0], table["to"][0])
    actual = (
        records.filter(later, pl.col("operation_date") <= as_of).group_by(by).agg(actual=pl.len())
    )
    table = table.join(actual, on=by, how="left").join(
        past.group_by(by).agg(so_far=pl.len()), on=by
    )
    return table.with_columns(pl.col("actual").fill_null(0).cast(pl.Int64), as_of=as_of)


def scores(cases):
    actual, lower, upper = pl.col("actual"), pl.col("lower"), pl.col("upper")
    miss = (lower - actual).clip(0) + (actual - upper).clip(0)
    figures = cases.select(
        pl.len(),
        error=(pl.col("expected") - actual).abs().sum() / actual.sum(),
        bias=pl.col("expected").sum() / actual.sum() - 1,
        coverage=(miss == 0).mean(),
        score=(upper - lower + 40 * miss).mean(),
    ).row(0)
    return "{} cases: error {:.3f}, bias {:+.3f}, coverage {:.1%}, interval score {:.1f}".format(
        *figures
    )


def real(register, faults, first, last):
    records = read_export(faults, SETTINGS).rows.filter(_status="accepted")
    meters = read_register(register, SETTINGS).meters
    starts = pl.date_range(first + timedelta(1), last + timedelta(1), "3mo", eager=True)
    cases = pl.concat(trial(records, meters, day - timedelta(1), 3, "batch") for day in starts)
    cases = cases.filter(pl.col("so_far") >= 10, pl.col("in_service") >= 100)
    print(scores(cases))
    return cases


def simulated(fleets):
    everything = []
    for name, population in FLEETS.items():
        cases = []
        for seed in range(fleets):
            fleet = simulate_fleet(seed, population)
            meters = read_register(fleet.register, SETTINGS).meters
            cases.append(trial(fleet.export, meters, LAST_DAY - timedelta(365), 12, "fault_type"))
        print(f"{name}: {scores(pl.concat(cases))}")
        everything += cases
    print(f"all: {scores(pl.concat(everything))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet", choices=["real", "simulated"])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--first", type=date.fromisoformat, default=date(2014, 3, 31))
    parser.add_argument("--last", type=date.fromisoformat, default=date(2016, 6, 30))
    parser.add_argument("--fleets", type=int, default=6)
    given = parser.parse_args()
    if given.fleet == "real":
        real(*given.files, given.first, given.last)
    else:
        simulated(given.fleets)
