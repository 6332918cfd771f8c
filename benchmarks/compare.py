"""meterdx beside AutoGluon and CatBoost: scores on the future, time and memory.

    python -m benchmarks.compare [FOLDER ...] [--peers PYTHON] [--newest 2500 5000] [--keep DIR]

Each folder holds history.csv, future.csv and meterdx.toml. With none, a fleet is simulated.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.cost import METERDX, measure, print_markdown
from benchmarks.fleets import write_fleet
from meterdx import schema
from meterdx.exports import kinds_of, read_export
from meterdx.scoring import metrics
from meterdx.scoring.decision import Rule
from meterdx.settings import Diagnosis, Screening, load_settings

SCORES = ("accuracy", "macro_f1", "log_loss")
PEERS = {"autogluon": "AutoGluon", "best": "AutoGluon at its best", "catboost": "CatBoost"}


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


def learned_types(folder):
    rows = read_export(folder / "history.csv", load_settings(folder / "meterdx.toml")).rows
    counts = (
        rows.filter(_status="accepted")[schema.FAULT_TYPE].value_counts().sort(schema.FAULT_TYPE)
    )
    return dict(counts.filter(pl.col("count") >= Screening().min_records).rows())


def run_peer(python, peer, folder, kept, types):
    """A peer's result is kept, since it does not change with meterdx."""
    if not (kept / f"{peer}.json").exists():
        kept.mkdir(parents=True, exist_ok=True)
        for name in ("history", "future"):
            rows, counted = read_rows(folder, name, types)
            kinds = kinds_of(rows.columns, load_settings(folder / "meterdx.toml").columns)
            dates_and_type = (schema.OPERATION_DATE, schema.FAULT_DATE, schema.FAULT_TYPE)
            rows = rows.filter(counted).select(*kinds.features, *dates_and_type)
            rows.write_parquet(kept / f"{name}.parquet")
        (kept / "types.json").write_text(json.dumps(types))
        peak = measure(python, Path(__file__).with_name("peers.py"), peer, kept, cwd=kept).peak_mb
        (kept / f"{peer}.json").write_text(json.dumps(peak))
    return np.load(kept / f"{peer}.npz"), json.loads((kept / f"{peer}.json").read_text())


def compare(folder, scratch, arguments):
    counts = learned_types(folder)
    types, kept = list(counts), (arguments.keep or scratch).absolute() / folder.name
    cost, result, table = run_meterdx(folder, scratch, arguments.models)
    rows, counted = read_rows(folder, "future", types)
    truth = numbered(rows[schema.FAULT_TYPE].filter(counted), types)
    ours, diagnoses, sets = read_diagnoses(table.filter(counted), types)

    guess = np.tile(np.array([*counts.values()]) / sum(counts.values()), (len(truth), 1))
    entries = [("meterdx", ours, diagnoses, cost.seconds, cost.peak_mb)]
    for peer in arguments.against if arguments.peers else ():
        got, peak = run_peer(arguments.peers.absolute(), peer, folder, kept, types)
        said = got["future"]
        entries.append((PEERS[peer], said, said.argmax(1), float(got["seconds"]), peak))
        if "validation" in got:
            past, labels = got["validation"], got["validation_types"]
            rule = Rule.fit(past, past, labels, np.ones(len(labels)), Diagnosis())
            entries.append((f"{PEERS[peer]}, our rule", said, rule.diagnose(said), 0, 0))
    entries.append(("shares alone", guess, guess.argmax(1), 0, 0))

    lines = []
    for name, probabilities, said, seconds, peak in entries:
        scores = metrics.summarise(probabilities, said, sets, truth, seed=0)
        cells = [
            f"{getattr(scores, s):.3f} ± {np.ptp(scores.intervals[s]) / 2:.3f}" for s in SCORES
        ]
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
        f"{coverage.covered:.3f} with {coverage.size:.2f} candidates; "
        f"champion {result['candidate']}\n",
        flush=True,
    )


def cut(folder, rows, scratch):
    """A copy whose history is its last rows, which must be the newest."""
    copy = shutil.copytree(folder, scratch / f"{folder.name}-{rows}", copy_function=shutil.copyfile)
    history = pl.read_csv(folder / "history.csv", infer_schema=False)
    history.tail(rows).write_csv(copy / "history.csv")
    return copy


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--peers", type=Path, help="a Python with benchmarks/peers.txt installed")
    parser.add_argument("--against", nargs="+", choices=PEERS, default=["autogluon"])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the peers' results")
    parser.add_argument("--newest", type=int, nargs="+", help="cut each history to so many rows")
    parser.add_argument("--seeds", type=int, nargs="*", help="fleets to simulate")
    parser.add_argument("--models", default="daily")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folders = [folder.absolute() for folder in arguments.folders]
        for seed in arguments.seeds or ([] if folders else [101]):
            folders.append(Path(temporary) / f"simulated-{seed}")
            write_fleet(folders[-1], 20_788, seed)
        if arguments.newest:
            folders = [cut(f, rows, Path(temporary)) for f in folders for rows in arguments.newest]
        for number, folder in enumerate(folders):
            scratch = Path(temporary) / str(number)
            scratch.mkdir()
            compare(folder, scratch, arguments)


if __name__ == "__main__":
    main()
