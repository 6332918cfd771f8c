"""Times each command and the Python interface on simulated fleets, small to national.

python -m benchmarks.speed [small] [tenfold] [national] [sampling] [all-models]
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.compare import numbered, read_diagnoses, read_rows
from benchmarks.cost import METERDX, measure, print_markdown
from benchmarks.fleets import write_fleet
from meterdx import schema
from meterdx.reporting import leaderboard
from meterdx.scoring import metrics
from meterdx.simulation.simulator import PAPER_ROWS, Fleet, simulate

NATIONAL = Fleet(fault_types=11, supply_units=3000, records_per_batch=156)
PYTHON_CALL = """
import sys, time, meterdx, polars as pl
champion, frame = meterdx.load("artifacts"), pl.read_csv(sys.argv[1], infer_schema=False)
started = time.perf_counter()
champion.diagnose(frame)
print(time.perf_counter() - started)
"""


class Bench:
    def __init__(self, folder, seed):
        self.folder, self.seed = folder, seed

    def time(self, work, *arguments, repeats=1):
        """The median of `repeats` runs."""
        costs = [measure(METERDX, *arguments, cwd=self.folder) for _ in range(repeats)]
        cost = sorted(costs, key=lambda each: each.seconds)[repeats // 2]
        print(f"| {work} | {cost.seconds:.2f} s | {cost.peak_mb:,.0f} MB |", flush=True)
        return cost

    def train(self, rows, fleet=None):
        simulation = write_fleet(self.folder, rows, self.seed, fleet)
        self.result = json.loads(
            self.time(
                f"train, {rows:,} rows, new workspace", "train", "history.csv", "--json"
            ).output
        )
        return simulation.export

    def diagnose(self, export, repeats=1):
        export.write_csv(self.folder / "open.csv")
        work = f"diagnose, {export.height:,} rows"
        self.time(work, "diagnose", "open.csv", "-o", "list.csv", repeats=repeats)

    def future_loss(self):
        measure(
            METERDX, "diagnose", "future.csv", "-o", "f.parquet", "--no-reasons", cwd=self.folder
        )
        types = list(self.result["fault_types"])
        rows, counted = read_rows(self.folder, "future", types)
        table = pl.read_parquet(self.folder / "f.parquet").filter(counted)
        truth = numbered(rows[schema.FAULT_TYPE].filter(counted), types)
        return metrics.losses(read_diagnoses(table, types)[0], truth).mean()

    def small(self):
        export = self.train(PAPER_ROWS)
        for start in range(PAPER_ROWS, PAPER_ROWS + 150, 50):
            export[start : start + 50].write_csv(self.folder / "day.csv")
            self.time("train, one more day", "train", "day.csv")
        self.time("train, nothing new", "train", repeats=3)
        self.time("check", "check", "history.csv", repeats=3)
        self.diagnose(export.tail(1000), repeats=5)
        seconds = float(
            measure(sys.executable, "-c", PYTHON_CALL, "open.csv", cwd=self.folder).output
        )
        print(f"| Python, 1,000 rows, champion loaded | {seconds:.2f} s | |")
        self.time("--help", "--help", repeats=5)
        self.time("status", "status", repeats=5)
        self.time("rollback", "rollback")
        self.time("backtest, 12 steps", "backtest")

    def tenfold(self):
        self.train(10 * PAPER_ROWS)

    def national(self):
        export = self.train(2_000_000, NATIONAL)
        export[2_000_000:2_002_000].write_csv(self.folder / "day.csv")
        self.time("train, one more day", "train", "day.csv")
        self.diagnose(export.tail(1000), repeats=3)
        self.diagnose(export.tail(1_000_000))
        print_markdown(*leaderboard.table(self.result["leaderboard"]))
        print(*leaderboard.notes(self.result["leaderboard"]), sep="\n")

    def sampling(self):
        """A fifth of the national fleet, whole and with the share that `trees` gets of that."""
        write_fleet(self.folder, 400_000, self.seed, NATIONAL)
        for most in (60_000, 400_000):
            (self.folder / "meterdx.toml").write_text(f"[training]\nmax_rows = {most}")
            command = ("train", "history.csv", "--models", "linear,trees,blend", "--json")
            self.result = json.loads(measure(METERDX, *command, cwd=self.folder).output)
            print(f"At most {most:,} rows: log loss {self.future_loss():.4f} on the future")
            shutil.rmtree(self.folder / "artifacts")

    def all_models(self):
        simulate().export.write_csv(self.folder / "demo.csv")
        cost = self.time("train --models all", "train", "demo.csv", "--models", "all", "--json")
        print_markdown(*leaderboard.table(json.loads(cost.output)["leaderboard"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["small", "tenfold"])
    parser.add_argument("--seed", type=int, default=301)
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            getattr(Bench(Path(folder), arguments.seed), part.replace("-", "_"))()


if __name__ == "__main__":
    main()
