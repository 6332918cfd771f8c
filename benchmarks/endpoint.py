"""Times one ticket at the endpoint of a real `serve`, and keeps it loaded while it retrains.

python -m benchmarks.endpoint [--minutes 10] [--rate 5] [--pause 0]
"""

import argparse
import json
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.cost import METERDX, measure, print_markdown
from benchmarks.fleets import write_fleet
from meterdx.simulation import demo

DAY, ALONE, CALLERS = 50, 300, 4
# Of the requests under load, each 20th has 100 tickets.
BATCH_EVERY, BATCH = 20, 100


def ask(http, tickets):
    """The milliseconds that it took, and the champion. That is None after any error."""
    started = time.perf_counter()
    try:
        answer = http.post("diagnose", json=tickets).raise_for_status().json()
        whole = sum(bool(row["reasons"]) for row in answer["rows"]) == len(tickets)
    except httpx.HTTPError as error:
        print(error)
        whole = False
    return 1000 * (time.perf_counter() - started), answer["champion"] if whole else None


def alone(http, server, tickets):
    ask(http, tickets[-1:])
    before = sum(server.cpu_times()[:2])
    times, champions = zip(*(ask(http, [each]) for each in tickets[:ALONE]), strict=True)
    assert all(champions)
    cpu = 1000 * (sum(server.cpu_times()[:2]) - before) / ALONE
    figures = [f"{each:.1f} ms" for each in (*np.percentile(times, [50, 95]), cpu)]
    print_markdown(["one ticket, median", "95th percentile", "server's CPU"], [figures])


def retrain(folder, future, pause, over):
    runs = 0
    while not over.is_set():
        future[runs * DAY : (runs + 1) * DAY].write_csv(folder / f"day-{runs}.csv")
        measure(METERDX, "train", f"day-{runs}.csv", cwd=folder)
        runs += 1
        over.wait(pause)
    return runs


def loaded(http, server, tickets, options):
    """Requests leave on the clock, whether or not earlier ones have come back."""
    asked, memory, started = [], [], time.monotonic()
    with ThreadPoolExecutor(CALLERS) as callers:
        for number in range(round(options.minutes * 60 * options.rate)):
            time.sleep(max(started + number / options.rate - time.monotonic(), 0))
            first, size = number % (len(tickets) - BATCH), 1 if number % BATCH_EVERY else BATCH
            asked.append(callers.submit(ask, http, tickets[first : first + size]))
            memory.append(server.memory_info().rss / 2**20)
    times, champions = zip(*(each.result() for each in asked), strict=True)
    fifths = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(memory, 5))
    return {
        "requests": len(times),
        "errors": champions.count(None),
        "champions": len({*champions} - {None}),
        "median, 99th percentile": "{:.0f}, {:.0f} ms".format(*np.percentile(times, [50, 99])),
        "server's MB in each fifth": fifths,
    }


def main(folder, options):
    future = write_fleet(folder, options.rows, 0, demo.FLEET).export[options.rows :]
    settings = '[columns]\ntext = ["symptom", "alarm_codes"]\nkeep = ["address"]'
    (folder / "meterdx.toml").write_text(settings)
    measure(METERDX, "train", "history.csv", cwd=folder)
    dated = future.filter(future["fault_date"].cast(str).str.contains(r"^20\d\d-"))
    tickets = json.loads(dated.drop("fault_type", "confirmed_date").reverse().write_json())
    command = [METERDX, "serve", "--port", "0", "--json"]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        over = threading.Event()
        try:
            ready = json.loads(server.stdout.readline())
            with httpx.Client(base_url=ready["pages"], timeout=60) as http:
                alone(http, server, tickets)
                if options.minutes:
                    runs = ThreadPoolExecutor(1).submit(
                        retrain, folder, future, options.pause, over
                    )
                    figures = loaded(http, server, tickets, options)
                    over.set()
                    print_markdown([*figures, "runs"], [[*figures.values(), runs.result()]])
        finally:
            over.set()
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=float, default=5, help="requests a second")
    parser.add_argument("--pause", type=float, default=0, help="seconds between two runs")
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), parser.parse_args())
