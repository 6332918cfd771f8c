"""Drift alerts and the queue's expected counts under a slow laboratory, on simulated fleets.

python -m benchmarks.delays [--fleets 20] [--trained 5] [--models linear,trees,blend]
"""

import argparse
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import gamma

from benchmarks.cost import print_markdown
from benchmarks.findings import drifts, records_of
from meterdx import schema
from meterdx.diagnosis.queue import Diagnosed
from meterdx.settings import Settings
from meterdx.simulation.simulator import DELAY_SHAPE, LAST_DAY, SLOW_LABORATORY, Fleet, simulate
from meterdx.stages import pipeline
from meterdx.workspace import Workspace

FIRST_SEED = 301
NEVER = 0.002
CONFIRMED = pl.col(schema.CONFIRMED_DATE)


def slow_fleet(seed, **options):
    """Every other fleet deals the delays of 2 to 70 days out afresh among its six types."""
    names, days = (list(each)[:6] for each in (SLOW_LABORATORY, SLOW_LABORATORY.values()))
    days = days if seed % 2 else np.random.default_rng(seed).permutation(days)
    fleet = Fleet(delays=dict(zip(names, days, strict=True)), open_share=NEVER, **options)
    return fleet, simulate(seed=seed, fleet=fleet)


def drift_alerts(seed):
    steady, drifting = (records_of(slow_fleet(seed, drift=each)[1]) for each in (False, True))
    since_a_month = pl.when(LAST_DAY - timedelta(days=30) < CONFIRMED).then(CONFIRMED)
    return {
        "steady, with confirmed_date": drifts(steady),
        "steady, dated by 30 daily exports": drifts(steady.with_columns(since_a_month)),
        "steady, one export without dates": drifts(steady.drop(schema.CONFIRMED_DATE)),
        "steady, only confirmed faults exported": drifts(steady.drop_nulls(schema.FAULT_TYPE)),
        "drifting, with confirmed_date": drifts(drifting),
    }


def queue_errors(seed, models, dated):
    """The queue, and the summed absolute errors of ours and of the simulator's own chances."""
    fleet, simulation = slow_fleet(seed, confirmed_date=dated, dirty_share=0)
    settings = Settings().changed({"training": {"models": models}})
    with tempfile.TemporaryDirectory() as scratch:
        workspace, runner = Workspace.create(Path(scratch)), pipeline.Runner()
        for weeks in [0] if dated else range(4, -1, -1):
            path = Path(scratch) / f"export-{weeks}.csv"
            simulation.export_on(LAST_DAY - timedelta(weeks=weeks)).write_csv(path)
            ingested = pipeline.take_exports(runner, workspace, settings, [path], False)
        run, _ = pipeline.retrain(runner, workspace, settings, ingested, False)
        expected = run.get(Diagnosed).expected

    is_open = simulation.export[schema.FAULT_TYPE].is_null()
    queue, names = simulation.truth.filter(is_open), simulation.fault_types
    true = np.array([(queue[schema.FAULT_TYPE] == name).sum() for name in names])
    ages = queue.select((LAST_DAY - pl.col(schema.FAULT_DATE)).dt.total_days()).to_numpy()
    scales = np.array([fleet.delays[name] for name in names]) / DELAY_SHAPE
    waiting = 1 - (1 - NEVER) * gamma.cdf(ages + 0.5, DELAY_SHAPE, scale=scales)
    best = simulation.probabilities[is_open.to_numpy()] * waiting
    guesses = ([expected.get(n, 0) for n in names], (best.T / best.sum(axis=1)).sum(axis=1))
    return [queue.height, *(f"{np.abs(each - true).sum() / queue.height:.1%}" for each in guesses)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleets", type=int, default=20)
    parser.add_argument("--trained", type=int, default=5, help="how many fleets to train on")
    parser.add_argument("--models", default="linear,trees,blend")
    arguments = parser.parse_args()

    if seeds := range(FIRST_SEED, FIRST_SEED + arguments.fleets):
        counts = pl.DataFrame([drift_alerts(seed) for seed in seeds]).sum().row(0, named=True)
        print_markdown([f"{len(seeds)} fleets", "reported as drifting"], list(counts.items()))
    lines = [
        [seed, source, *queue_errors(seed, arguments.models, dated)]
        for seed in range(FIRST_SEED, FIRST_SEED + arguments.trained)
        for source, dated in (("confirmed_date", True), ("five weekly exports", False))
    ]
    print_markdown(["seed", "delays from", "queue", "error", "best possible"], lines)


if __name__ == "__main__":
    main()
