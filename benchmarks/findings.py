"""Calibration, candidate sets, defects and drift on simulated fleets, where the truth is known.

python -m benchmarks.findings [--seeds 201 202 ...]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.compare import numbered, read_diagnoses, read_rows, run_meterdx
from benchmarks.cost import print_markdown
from benchmarks.fleets import write_fleet
from meterdx import schema
from meterdx.delays import Delays
from meterdx.exports import kinds_of, read_export
from meterdx.monitoring.defects import find_defects
from meterdx.monitoring.drift import find_drift
from meterdx.papers import PAPER_ROWS
from meterdx.scoring import metrics
from meterdx.scoring.decision import Rule
from meterdx.settings import Diagnosis, Settings
from meterdx.simulation.simulator import SLOW_LABORATORY, Fleet, simulate


def on_the_future(seed, scratch, models):
    simulation = write_fleet(scratch, PAPER_ROWS, seed)
    _, result, table = run_meterdx(scratch, scratch, models)
    types = list(result["fault_types"])
    rows, counted = read_rows(scratch, "future", types)
    truth = numbered(rows.filter(counted)[schema.FAULT_TYPE], types)
    ours, _, sets = read_diagnoses(table.filter(counted), types)
    true = simulation.probabilities[PAPER_ROWS:][counted.to_numpy()]
    true = true[:, [simulation.fault_types.index(name) for name in types]]
    rule = Rule.fit(true, true, truth, np.ones(len(truth)), Diagnosis(objective="accuracy"))
    coverage = metrics.coverage(sets, truth)
    return [
        metrics.losses(ours, truth).mean(),
        metrics.losses(true, truth).mean(),
        metrics.calibration_error(ours, truth),
        coverage.covered,
        coverage.size,
        coverage.size / rule.candidates(true).sum(axis=1).mean(),
    ]


def records_of(simulation):
    rows = read_export(simulation.export, Settings()).rows
    return rows.filter(pl.col("_status").is_in(["accepted", "open"]))


def defects_in(records):
    return find_defects(records, kinds_of(records.columns, Settings().columns)).alerts


def drifts(records):
    delays = Delays.measure(records, records[schema.FAULT_TYPE].drop_nulls().unique().to_list())
    return bool(find_drift(records, kinds_of(records.columns, Settings().columns), delays).shifts)


def on_the_fleet(rows, seed):
    simulation = simulate(rows, seed)
    records = records_of(simulation)
    confirmed = records.drop_nulls(schema.FAULT_TYPE)
    planted = {(level, name.lower(), fault) for level, name, fault in simulation.defects.rows()}
    sizes = {name.lower(): count for name, count in confirmed["batch"].value_counts().rows()}
    findable = {each for each in planted if each[0] == "batch" and sizes.get(each[1], 0) >= 30}
    alerts = {(a.level, a.family[a.level].lower(), a.fault_type) for a in defects_in(records)}
    sound = records_of(simulate(rows, seed, Fleet(defective_share=0, delays=SLOW_LABORATORY)))
    return {
        "planted defects in batches of 30 or more": len(findable),
        "of these, found": len(findable & alerts),
        "alerts": len(alerts),
        "false alerts": len(alerts - planted),
        "alerts without defects, with a slow laboratory": len(defects_in(sound)),
        "drifting fleets reported": drifts(records_of(simulate(rows, seed, Fleet(drift=True)))),
        "steady fleets reported": drifts(records),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(201, 221)))
    parser.add_argument("--rows", type=int, default=PAPER_ROWS, help="for defects and drift")
    parser.add_argument("--trained", type=int, default=5, help="how many fleets to train on")
    parser.add_argument("--models", default="daily")
    arguments = parser.parse_args()

    fleets = [on_the_fleet(arguments.rows, seed) for seed in arguments.seeds]
    counts = pl.DataFrame(fleets).sum().row(0, named=True)
    print_markdown([f"{len(arguments.seeds)} simulated fleets", "total"], list(counts.items()))
    lines = []
    for seed in arguments.seeds[: arguments.trained]:
        with tempfile.TemporaryDirectory() as scratch:
            figures = on_the_future(seed, Path(scratch), arguments.models)
        lines.append([seed, *np.char.mod("%.3f", figures)])
    header = ["seed", "log loss", "best possible", "calibration error", "coverage", "set size"]
    print_markdown([*header, "size / best possible"], lines)


if __name__ == "__main__":
    main()
