"""Runs a function in a process of its own, which gives it a true cost and a crash of its own."""

import ctypes
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import psutil

from meterdx.errors import MeterdxError

Progress = Callable[[str], None]

MARK = "\x1emeterdx "
# A process that uses no CPU for this long is hung.
STALL_SECONDS = 60.0
# A longer gap between two looks at a process means that the watcher was suspended with it.
GAP_SECONDS = 2.0
UNWANTED = "the run that asked for it has ended"
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
LIBRARY_VARIABLES = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "KERAS_BACKEND": "tensorflow",
    # Keras would otherwise read and write a settings file in the user's home.
    "KERAS_HOME": os.devnull,
    "ORT_DISABLE_TELEMETRY": "1",
    # On a busy machine, LightGBM's threads would spin while they wait for each other.
    "OMP_WAIT_POLICY": "PASSIVE",
}
PR_SET_PDEATHSIG = 1


class ProcessError(MeterdxError):
    """The function raised, or its process hung."""


class ProcessKilledError(ProcessError):
    """Something outside ended the process, so another try may succeed."""


def python(module: str) -> list[str]:
    """The command that runs a module. -P keeps a stranger's tasks.py off the import path."""
    return [sys.executable, "-P", "-m", module]


class _Worker:
    """A process that imports some modules, and then takes one call after another."""

    def __init__(self, label: str, modules: Sequence[str], threads: int) -> None:
        variables = LIBRARY_VARIABLES | dict.fromkeys(THREAD_VARIABLES, str(threads))
        self.process = subprocess.Popen(
            [*python(__name__), label, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | variables,
            encoding="utf-8",
            errors="replace",
        )

    def call(self, request: dict[str, Any], progress: Progress) -> dict[str, Any]:
        """Its "result" or its "error"; neither if the process has ended."""
        with suppress(BrokenPipeError):
            print(json.dumps(request), file=self.process.stdin, flush=True)
        for line in self.process.stdout or ():
            if MARK in line:
                said: dict[str, Any] = json.loads(line.partition(MARK)[2])
                if "progress" not in said:
                    return said
                progress(said["progress"])
        return {}

    def end(self) -> None:
        with suppress(BrokenPipeError), self.process:
            self.process.kill()


# By label. Most of a small model's time is its libraries' import, which these have behind them.
_WAITING: dict[str, _Worker] = {}


def start_early(label: str, modules: Sequence[str]) -> None:
    """Import `modules` in a process that then waits for a call with this label."""
    if label not in _WAITING:
        _WAITING[label] = _Worker(label, modules, threads=1)


def end_waiting() -> None:
    while _WAITING:
        _WAITING.popitem()[1].end()


def run_isolated(
    function: str,
    arguments: dict[str, Any],
    *,
    log: Path,
    threads: int = 1,
    deadline: float = 3600,
    progress: Progress = lambda _: None,
    wanted: Callable[[], bool] = lambda: True,
    label: str = "",
    reuse: bool = False,
) -> dict[str, Any]:
    """Call "module:name" with JSON arguments. Its result comes back with the process's cost.

    The process is ended as soon as it is no longer `wanted`. With `reuse`, it stays for one more
    call with its label.
    """
    log.parent.mkdir(parents=True, exist_ok=True)
    worker = _WAITING.pop(label, None)
    if not worker or worker.process.poll() is not None:
        worker = _Worker(label or function, (), threads)
    watch = _Watch(psutil.Process(worker.process.pid), deadline, wanted)
    threading.Thread(target=watch.run, daemon=True).start()
    said: dict[str, Any] = {}
    try:
        said = worker.call(
            {"function": function, "arguments": arguments, "log": str(log)}, progress
        )
    finally:
        watch.done.set()
        if reuse and "result" in said:
            _WAITING[label] = worker
        else:
            worker.end()
    if "result" in said:
        return {**said["result"], "cpu_percent": watch.cpu_percent, "peak_rss_mb": watch.peak_mb}
    if cause := said.get("error") or watch.verdict:
        raise ProcessError(cause)
    raise ProcessKilledError(
        f"its process ended with code {worker.process.returncode}, perhaps for want of memory; "
        f"see {log}"
    )


@dataclass
class _Watch:
    """Samples a process's cost, and ends it if it hangs or is no longer wanted."""

    process: psutil.Process
    deadline: float
    wanted: Callable[[], bool]
    done: threading.Event = field(default_factory=threading.Event)
    cpu_percent: float = 0.0
    peak_mb: float = 0.0
    verdict: str = ""

    def run(self) -> None:
        """Its clock stands still while the process is suspended, as by Ctrl-Z or a paused VM."""
        looked = time.monotonic()
        clock = busy_at = used = 0.0
        with suppress(psutil.Error):
            earlier = sum(self.process.cpu_times()[:2])
            while not self.done.wait(0.05 if clock < 0.5 else 0.15):
                before, looked = looked, time.monotonic()
                if self.process.status() != psutil.STATUS_STOPPED:
                    clock += min(looked - before, GAP_SECONDS)
                cpu = sum(self.process.cpu_times()[:2]) - earlier
                self.peak_mb = max(self.peak_mb, round(self.process.memory_info().rss / 2**20, 1))
                self.cpu_percent = round(100 * cpu / clock, 1) if clock else 0.0
                if cpu > used + 0.5:
                    used, busy_at = cpu, clock
                if clock - busy_at > STALL_SECONDS or clock > self.deadline:
                    self.verdict = f"its process hung and was ended after {clock:.0f} s"
                elif not self.wanted():
                    self.verdict = UNWANTED
                if self.verdict:
                    self.process.kill()


def tell_parent(**message: Any) -> None:
    print(MARK + json.dumps(message), flush=True)


def _requests() -> SimpleQueue[dict[str, Any]]:
    """The parent's calls. The process exits when its input closes, however the parent dies."""
    if sys.platform == "linux":  # this also ends a process that is too stuck to run a thread
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    requests: SimpleQueue[dict[str, Any]] = SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            requests.put(json.loads(line))
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    return requests


def _serve(modules: Sequence[str]) -> None:
    requests = _requests()
    # Imports make a great many lasting objects, which the collector would keep looking through.
    gc.set_threshold(100_000)
    # The call will meet the same error, and can report it.
    with suppress(Exception):
        for module in modules:
            importlib.import_module(module)
    for request in iter(requests.get, None):
        module, name = request["function"].split(":")
        try:
            with Path(request["log"]).open("wb") as log:
                os.dup2(log.fileno(), sys.stderr.fileno())
            work = getattr(importlib.import_module(module), name)
            tell_parent(result=work(**request["arguments"]))
        except Exception as error:
            with suppress(OSError):
                traceback.print_exc()
            tell_parent(error=f"{type(error).__name__}: {error}"[:1000])


if __name__ == "__main__":
    _serve(sys.argv[2:])
