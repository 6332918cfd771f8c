"""meterdx beside AutoGluon and CatBoost: scores on the future, time and memory.

    python -m benchmarks.compare [FOLDER ...] [--peers PYTHON]

Each folder holds history.csv, future.csv and meterdx.toml. With none, a fleet is simulated.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cost import METERDX, measure, print_markdown
from benchmarks.fleets import write_fleet
from meterdx import schema
from meterdx.exports import read_export
from meterdx.scoring import metrics
from meterdx.scoring.decision import Rule
from meterdx.settings import Diagnosis, load_settings

SCORES = ("accuracy", "macro_f1", "log_loss")


def run_meterdx(folder, scratch, models):
    """The cost of `train`, its JSON, and the diagnoses of the future's accepted rows."""
    common = ("--config", folder / "meterdx.toml", "--workspace", scratch / "workspace")
    cost = measure(METERDX, "train", folder / "history.csv", "--models", models, "--json", *common)
    out = scratch / "diagnoses.parquet"
    measure(METERDX, "diagnose", folder / "future.csv", "-o", out, "--no-reasons", *common)
    return cost, json.loads(cost.output), pl.read_parquet(out)


def read_rows(folder, name, types):
    """An export's rows, and which of them count: accepted, and of a type that was learned."""
    rows = read_export(folder / f"{name}.csv", load_settings(folder / "meterdx.toml")).rows
    return rows, (rows["_status"] == "accepted") & rows[schema.FAULT_TYPE].is_in(types)


def numbered(names, types):
    return names.cast(pl.Enum(types)).to_physical().to_numpy().astype(int)


def read_diagnoses(table, types):
    """Probabilities, diagnoses and candidate sets, from the table that users get."""
    sets = table["candidates"].str.split(" | ")
    return (
        table.select(table[f"p_{name}"] for name in types).to_numpy(),
        numbered(table["diagnosis"], types),
        np.column_stack([sets.list.contains(pl.lit(name)).to_numpy() for name in types]),
    )


def compare(folder, scratch, peers, models):
    cost, result, table = run_meterdx(folder, scratch, models)
    types = list(result["fault_types"])
    for name in ("history", "future"):
        rows, counted = read_rows(folder, name, types)
        rows = rows.filter(counted).drop(schema.ASSET, *schema.BOOKKEEPING, strict=False)
        rows.write_parquet(scratch / f"{name}.parquet")
    (scratch / "types.json").write_text(json.dumps(types))
    truth = numbered(rows[schema.FAULT_TYPE], types)
    ours, diagnoses, sets = read_diagnoses(table.filter(counted), types)

    mix = np.array(list(result["fault_types"].values()))
    guess = np.tile(mix / mix.sum(), (len(truth), 1))
    entries = [("meterdx", ours, diagnoses, cost.seconds, cost.peak_mb)]
    for peer in ("AutoGluon", "CatBoost") if peers else ():
        script = Path(__file__).with_name("peers.py")
        peak = measure(peers, script, peer.lower(), scratch, cwd=scratch).peak_mb
        got = np.load(scratch / f"{peer.lower()}.npz")
        entries.append((peer, got["future"], got["future"].argmax(1), float(got["seconds"]), peak))
        if "validation" in got:
            rule = Rule.fit(got["validation"], got["validation_types"], Diagnosis())
            entries.append((f"{peer}, our rule", got["future"], rule.diagnose(got["future"]), 0, 0))
    entries.append(("shares alone", guess, guess.argmax(1), 0, 0))

    lines = []
    for name, probabilities, said, seconds, peak in entries:
        scores = metrics.summarise(probabilities, said, truth, seed=0)
        cells = [f"{scores[s]:.3f} ± {np.ptp(scores['intervals'][s]) / 2:.3f}" for s in SCORES]
        gap, error = metrics.mean_and_error(
            metrics.losses(probabilities, truth) - metrics.losses(ours, truth)
        )
        cells.append("" if name == "meterdx" else f"{gap:+.3f} ± {1.96 * error:.3f}")
        costs = (
            (f"{seconds:.0f}", f"{peak:,.0f}", f"{cost.seconds / seconds:.2f}") if seconds else ()
        )
        lines.append([name, *cells, *(costs or ("", "", ""))])
    print(f"{folder.name}: {result['records']:,} records, {len(truth):,} future rows scored\n")
    header = ["", "accuracy", "macro-F1", "log loss", "log loss minus ours", "s", "peak MB"]
    print_markdown([*header, "our time / its"], lines)
    coverage = metrics.coverage(sets, truth)
    print(
        f"meterdx: calibration error {metrics.calibration_error(ours, truth):.3f}, coverage "
        f"{coverage['covered']:.3f} with {coverage['size']:.2f} candidates; "
        f"champion {result['candidate']}\n",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--peers", type=Path, help="a Python with benchmarks/peers.txt installed")
    parser.add_argument("--seeds", type=int, nargs="*", help="fleets to simulate")
    parser.add_argument("--models", default="daily")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folders = [folder.absolute() for folder in arguments.folders]
        for seed in arguments.seeds or ([] if folders else [101]):
            folders.append(Path(temporary) / f"simulated-{seed}")
            write_fleet(folders[-1], 20_788, seed)
        for number, folder in enumerate(folders):
            scratch = Path(temporary) / str(number)
            scratch.mkdir()
            compare(
                folder, scratch, arguments.peers and arguments.peers.absolute(), arguments.models
            )


if __name__ == "__main__":
    main()
