"""Time and memory of `rates` and `forecast` on a national fleet, and on one a tenth of its size.

    python benchmarks/fleet_scale.py FOLDER [--meters 1000000 10000000]

About a fifth of the meters fail. Both files are CSV, with 22-digit asset numbers.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

COMMANDS = ("rates --by batch", "forecast --months 12 --by month,fault_type")


def write_fleet(folder, meters):
    from meterdx.simulation.register import Population, simulate_fleet

    population = Population(
        meters, batches=meters // 5000, manufacturers=30, supply_units=68, rate_multiple=2.5
    )
    fleet = simulate_fleet(0, population)
    folder.mkdir(parents=True, exist_ok=True)
    fleet.register.write_csv(folder / "register.csv")
    fleet.export.write_csv(folder / "faults.csv")
    return fleet.export.height


def measure(folder, command):
    line = f"{command} faults.csv --register register.csv -o out.csv".split()
    program = [sys.executable, "-c", "from meterdx_cli.main import main; main()"]
    started = time.monotonic()
    child = subprocess.Popen([*program, *line], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    wall, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    return f"{cpu:.0f} s of CPU, {wall:.0f} s in all, {usage.ru_maxrss / 1024**2:.2f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--meters", type=int, nargs="+", default=[1_000_000, 10_000_000])
    given = parser.parse_args()
    for meters in given.meters:
        folder = given.folder / str(meters)
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            faults = pool.submit(write_fleet, folder, meters).result()
        for command in COMMANDS:
            print(
                f"{meters:,} meters, {faults:,} faults, {command}: {measure(folder, command)}",
                flush=True,
            )
