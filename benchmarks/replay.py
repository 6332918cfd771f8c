"""Replay a month of simulated daily exports through `meterdx train`, with bad files and kills.

    python benchmarks/replay.py [--days 30] [--models linear]

Exits 1 unless the champion answers after every step, every run after a kill succeeds, and the
history ends the same as one that took the good exports alone and was never disturbed.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import polars as pl
import psutil

from meterdx import load, schema
from meterdx.history import History
from meterdx.settings import load_settings
from meterdx.simulation.simulator import simulate
from meterdx.workspace import Workspace

FIRST_ROWS, DAILY_ROWS, CORRECTIONS = 2000, 40, 5
BAD_FILES = {
    "empty.csv": b"",
    "error-page.csv": b"<html><body>502 Bad Gateway</body></html>",
    "other-table.csv": b"invoice,amount\n1,20\n",
    "cut-short.parquet": b"PAR1" + bytes(range(200)),
    "noise.xlsx": bytes(range(256)) * 4,
}
# A run is killed when one of these appears in the workspace. {run} is the new run's folder.
KILLS = {
    "start-up": "prefect/running/*/*",
    "ingest": "history/**/.*.partial",
    "open the run": "{run}/stages/ingest.json",
    "clean": "{run}/run.json",
    "split": "{run}/stages/screen.json",
    "encode": "{run}/stages/split.json",
    "train": "{run}/trial/*/train.log",
    "evaluate": "{run}/stages/train-trial-linear.json",
    "refit": "{run}/candidate/*/train.log",
    "release": "{run}/candidate/card.json",
    "switch": ".releases.json.*",
    "diagnose": "{run}/stages/release.json",
    "monitor": "{run}/stages/diagnose.json",
    "publish": "latest/.*.partial",
}


def daily_exports(days: int) -> list[pl.DataFrame]:
    """The first is the back catalogue. Later ones correct some of its battery faults."""
    fleet = simulate(FIRST_ROWS + DAILY_ROWS * (days - 1)).export
    exports = [fleet.head(FIRST_ROWS), *fleet.slice(FIRST_ROWS).iter_slices(DAILY_ROWS)]
    for day in range(2, days, 3):
        earlier = exports[0].filter(pl.col(schema.FAULT_TYPE) == "battery")
        corrected = earlier.slice(day * CORRECTIONS, CORRECTIONS)
        exports[day] = exports[day].vstack(corrected.with_columns(fault_type=pl.lit("clock")))
    return exports


def deliver(workspace: Workspace, day: int, export: pl.DataFrame) -> None:
    path = workspace.inbox / f"day-{day:02}.csv"
    export.write_csv(path)
    # Old enough not to be watched for further writing.
    written = time.time() - 3600
    os.utime(path, (written, written))


def start(workspace: Workspace, models: str) -> subprocess.Popen[str]:
    command = [str(Path(sys.executable).with_name("meterdx")), "train", "--json"]
    command += ["--models", models, "--workspace", str(workspace.root)]
    return subprocess.Popen(
        command, cwd=workspace.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def kill_at(workspace: Workspace, models: str, pattern: str) -> bool:
    """SIGKILL the command alone, and see its children follow. False if it finished first."""
    number = max(int(run.name[:5]) for run in workspace.runs.iterdir()) + 1
    pattern = pattern.format(run=f"runs/{number:05}-*")
    with start(workspace, models) as train:
        while not any(workspace.root.glob(pattern)):
            if train.poll() is not None:
                return False
            time.sleep(0.001)
        train.kill()
    deadline = time.monotonic() + 10
    while left := _trainers(workspace):
        if time.monotonic() > deadline:
            sys.exit(f"Left behind: {left}")
        time.sleep(0.1)
    return True


def _trainers(workspace: Workspace) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and Path(process.cwd()) == workspace.root:
                found.append(process)
    return found


def query_champion(workspace: Workspace, rows: pl.DataFrame) -> None:
    if load(workspace.root).diagnose(rows)["diagnosis"].has_nulls():
        sys.exit("The champion left a row without a diagnosis.")


def replay(folder: Path, days: int, models: str) -> dict[str, object]:
    disturbed, calm = (Workspace.create(folder / name) for name in ("disturbed", "calm"))
    config = disturbed.root / "meterdx.toml"
    config.write_text("[screening]\nmin_records = 20\n")
    settings, exports = load_settings(config), daily_exports(days)
    to_kill, bad_files = list(KILLS), list(BAD_FILES.items())
    killed, seconds, outcomes = [], [], Counter[str]()
    for day, export in enumerate(exports):
        deliver(calm, day, export)
        History(calm, settings).add_inbox(calm.inbox)
        deliver(disturbed, day, export)
        if day % 6 == 3 and bad_files:
            name, content = bad_files.pop()
            (disturbed.inbox / name).write_bytes(content)
        if day % 2 and to_kill:
            stage = to_kill.pop(0)
            if kill_at(disturbed, models, KILLS[stage]):
                killed.append(stage)
            query_champion(disturbed, exports[0].head(20))
        started = time.monotonic()
        with start(disturbed, models) as train:
            printed, said = train.communicate()
        if train.returncode:
            sys.exit(f"Day {day} failed:\n{said}")
        seconds.append(time.monotonic() - started)
        query_champion(disturbed, exports[0].head(20))
        result = json.loads(printed)
        outcomes["promoted" if result["promoted"] else "kept"] += 1
        print(f"day {day + 1}: {result['records']:,} records, {len(killed)} kills", file=sys.stderr)

    ours, theirs = History(disturbed, settings), History(calm, settings)
    with closing(sqlite3.connect(disturbed.root / "prefect" / "prefect.db")) as database:
        states = {
            table: dict(database.execute(f"SELECT state_type, count(*) FROM {table} GROUP BY 1"))
            for table in ("flow_run", "task_run")
        }
    return {
        "same_history": ours.records().equals(theirs.records()),
        "history": ours.counts(),
        "refused_files": sum("refused" in each["outcome"] for each in result["exports"]),
        "killed_at": killed,
        "champion_queries": days + len(KILLS) - len(to_kill),
        "champion": dict(outcomes),
        "median_run_seconds": round(statistics.median(seconds), 1),
        **states,
        "megabytes": {
            name: _size(disturbed.root / name) for name in ("runs", "history", "prefect")
        },
    }


def _size(folder: Path) -> float:
    return round(sum(path.stat().st_size for path in folder.rglob("*")) / 2**20, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--models", default="linear", help="must include linear")
    options = parser.parse_args()
    os.environ.pop("PREFECT_API_URL", None)
    with tempfile.TemporaryDirectory() as folder:
        figures = replay(Path(folder), options.days, options.models)
    print(json.dumps(figures, indent=1))
    sys.exit(not figures["same_history"])


if __name__ == "__main__":
    main()
