"""How fast exports are read and added to a history.

    python benchmarks/reading.py [--rows 1000000] [--history 2000000]

Each figure is the best of three, without start-up. Exits with 1 if a target is missed.
"""

import argparse
import contextlib
import io
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from meterdx.history import History
from meterdx.schema import ASSET, ATTRIBUTES, FAULT_DATE, FAULT_TYPE, OPERATION_DATE
from meterdx.settings import Settings
from meterdx.workspace import Workspace
from meterdx_cli.exports import check

CHECK_TIMES_POLARS = 3.0
ADD_SECONDS = 5.0
DAY_ROWS = 2_000


def fleet(rows: int, seed: int) -> pl.DataFrame:
    """As many makers, supply units and batches as a national fleet has, and 2% of faults open."""
    random = np.random.default_rng(seed)

    def pick(pattern: str, levels: int) -> pl.Series:
        names = pl.Series([pattern.format(level) for level in range(levels)])
        return names.gather(random.integers(levels, size=rows))

    def days(first: date, span: int) -> pl.Series:
        return pl.Series((first - date(1970, 1, 1)).days + random.integers(span, size=rows))

    patterns = ("智能表{}", "运行{}", "220V {}(60)A", "RS{}", "{:05}", "供电所{}", "来源{}", "B{}")
    levels = (3, 4, 30, 8, 127, 3_123, 5, 16_668)
    return pl.DataFrame(
        {
            ASSET: pl.Series(random.integers(10**18, size=rows)).cast(pl.String).str.zfill(22),
            **dict(zip(ATTRIBUTES, map(pick, patterns, levels, strict=True), strict=True)),
            OPERATION_DATE: days(date(2010, 1, 1), 3_000).cast(pl.Date),
            FAULT_DATE: days(date(2020, 1, 1), 1_500).cast(pl.Date),
            FAULT_TYPE: pick("故障{}", 11).set(pl.Series(random.random(rows) < 0.02), None),
        }
    )


def best(work: Callable[[], object], prepare: Callable[[], object] = list) -> tuple[float, float]:
    """The least wall-clock seconds and the least CPU seconds."""
    times = []
    for _ in range(3):
        prepare()
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(wall for wall, _ in times), min(cpu for _, cpu in times)


def time_check(folder: Path, rows: int) -> bool:
    path = folder / "export.csv"
    fleet(rows, seed=0).write_csv(path)

    def polars_alone() -> None:
        dates = pl.col(OPERATION_DATE, FAULT_DATE).str.to_date("%Y-%m-%d")
        pl.read_csv(path, infer_schema=False).with_columns(dates)

    def command() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            check([path])

    floor, ours = best(polars_alone), best(command)
    print(f"Polars, {rows:,} rows: {floor[0]:.2f} s ({floor[1]:.2f} s of CPU)")
    print(f"check, {rows:,} rows: {ours[0]:.2f} s ({ours[1]:.2f} s of CPU)")
    print(f"  {ours[0] / floor[0]:.1f} times Polars; the target is {CHECK_TIMES_POLARS:g}")
    return ours[0] / floor[0] <= CHECK_TIMES_POLARS


def time_add(folder: Path, rows: int) -> bool:
    """The day brings new faults and confirms open ones from all over the history."""
    past = fleet(rows, seed=1)
    confirmed = past.filter(pl.col(FAULT_TYPE).is_null()).head(DAY_ROWS // 4).fill_null("故障0")
    today = fleet(DAY_ROWS, seed=2).with_columns(pl.lit(date(2024, 3, 1)).alias(FAULT_DATE))
    past.write_parquet(folder / "past.parquet")
    pl.concat([today, confirmed]).write_csv(folder / "day.csv")
    del past
    History(Workspace.create(folder / "before"), Settings(seed=0)).add([folder / "past.parquet"])

    def restore() -> None:
        shutil.rmtree(folder / "after", ignore_errors=True)
        shutil.copytree(folder / "before", folder / "after")

    def add() -> None:
        [receipt] = History(Workspace.open(folder / "after"), Settings(seed=0)).add(
            [folder / "day.csv"]
        )
        assert (receipt.new, receipt.confirmed) == (today.height, confirmed.height)

    wall, cpu = best(add, restore)
    print(f"Adding a day to {rows:,} records: {wall:.2f} s ({cpu:.2f} s of CPU)")
    print(f"  the target is {ADD_SECONDS:g} s")
    return wall <= ADD_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description="Time reading and adding exports.")
    parser.add_argument("--rows", type=int, default=1_000_000, help="0 skips the reading")
    parser.add_argument("--history", type=int, default=2_000_000, help="0 skips the adding")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        runs = ((time_check, arguments.rows), (time_add, arguments.history))
        met = [run(Path(folder), rows) for run, rows in runs if rows]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
