"""Times a whole command, and samples the memory of all its processes."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

METERDX = str(Path(sys.executable).with_name("meterdx"))


@dataclass(frozen=True)
class Cost:
    seconds: float
    # The sum of resident sets, which counts a shared library once for each process.
    peak_mb: float
    output: str


def measure(*command: object, cwd: Path | None = None) -> Cost:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors, cwd=cwd)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.stderr.write(errors.read()[-3000:])
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return Cost(seconds, peak / 2**20, output.read())


def print_markdown(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
