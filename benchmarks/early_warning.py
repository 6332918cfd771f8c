"""How well planted batches are found, when `rates` is asked every day for a year.

    python benchmarks/early_warning.py simulated [KIND...] [--fleets 3] [--seed 0] [--every 1]
    python benchmarks/early_warning.py real REGISTER FAULTS BATCH

A planted batch counts if it has 20 failures on record by the year's end, since it went bad. An
alert is a batch that was reported on any day, and is false if nothing was planted in it.
"""

import argparse
from datetime import timedelta
from pathlib import Path

import polars as pl

from meterdx.exports import read_export
from meterdx.fleet.alerts import raise_alerts
from meterdx.fleet.model import fit_fleet
from meterdx.fleet.observation import combine, observe
from meterdx.register.reading import read_register
from meterdx.settings import Settings
from meterdx.simulation.register import Population, simulate_fleet
from meterdx.simulation.simulator import LAST_DAY

SETTINGS = Settings()
FLEETS = {
    "plain": Population(meters=15_000, batches=120, planted_share=0.1),
    "late": Population(meters=40_000, batches=100, late_share=1),
    "uneven": Population(meters=40_000, batches=100, batch_spread=0.25, manufacturer_spread=0.4),
    "sound": Population(meters=30_000, batches=100, planted_share=0),
}


def reported(known, day):
    model = fit_fleet(observe(known, SETTINGS, day))
    return {each.alert.family["batch"] for each in raise_alerts(model, ["batch"], None)}


def simulated(names, fleets, every, first_seed):
    totals = [0, 0, 0, 0]
    for name in names or FLEETS:
        counts = [0, 0, 0, 0]
        for seed in range(first_seed, first_seed + fleets):
            fleet = simulate_fleet(seed, FLEETS[name])
            known = combine(fleet.export, read_register(fleet.register, SETTINGS).meters)
            days = (LAST_DAY - timedelta(back) for back in range(0, 365, every))
            alerts = set().union(*(reported(known, day) for day in days))
            bad = fleet.export.join(fleet.planted, on="batch").filter(
                pl.col("fault_date") >= pl.col("since")
            )
            due = set(bad.group_by("batch").len().filter(pl.col("len") >= 20)["batch"])
            found = (
                len(due & alerts),
                len(due),
                len(alerts - {*fleet.planted["batch"]}),
                len(alerts),
            )
            counts = [a + b for a, b in zip(counts, found, strict=True)]
        totals = [a + b for a, b in zip(totals, counts, strict=True)]
        print(name + ": found {} of {}; false {} of {}".format(*counts), flush=True)
    print("all: found {} of {}; false {} of {}".format(*totals))


def real(register, faults, batch):
    """Day by day, from the first fault on."""
    records = read_export(faults, SETTINGS).rows.filter(_status="accepted")
    known = combine(records, read_register(register, SETTINGS).meters)
    dates = records["fault_date"]
    for day in pl.date_range(dates.min(), dates.max(), eager=True):
        if batch in reported(known, day):
            own = records.filter(pl.col("fault_date") <= day, batch=batch).height
            total = records.filter(batch=batch).height
            print(f"{batch} is first reported on {day}, after {own} of its {total} failures")
            return
    print(f"{batch} is never reported")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleet", choices=["real", "simulated"])
    parser.add_argument("named", nargs="*")
    parser.add_argument("--fleets", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, help="days between runs")
    given = parser.parse_args()
    if given.fleet == "real":
        real(Path(given.named[0]), Path(given.named[1]), given.named[2])
    else:
        simulated(given.named, given.fleets, given.every, given.seed)
