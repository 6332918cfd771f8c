"""Runs one function in a fresh process, which gives it a true cost and a crash of its own."""

import ctypes
import importlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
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


def _end_with_parent() -> None:
    """Exit when standard input closes, as it does however the parent dies."""
    if sys.platform == "linux":  # this also ends a process that is too stuck to run a thread
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

    def wait() -> None:
        while os.read(0, 1):
            pass
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def run_isolated(
    function: str,
    arguments: dict[str, Any],
    *,
    log: Path,
    threads: int = 1,
    deadline: float = 3600,
    progress: Progress = lambda _: None,
    wanted: Callable[[], bool] = lambda: True,
) -> dict[str, Any]:
    """Call "module:name" with JSON arguments. Its result comes back with the process's cost.

    The process is ended as soon as it is no longer `wanted`.
    """
    environment = os.environ | LIBRARY_VARIABLES | dict.fromkeys(THREAD_VARIABLES, str(threads))
    log.parent.mkdir(parents=True, exist_ok=True)
    said: dict[str, Any] = {}
    with (
        log.open("wb") as output,
        subprocess.Popen(
            [*python("meterdx.system.isolation"), function, json.dumps(arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            env=environment,
            encoding="utf-8",
            errors="replace",
        ) as child,
    ):
        watch = _Watch(psutil.Process(child.pid), deadline, wanted)
        threading.Thread(target=watch.run, daemon=True).start()
        try:
            for line in child.stdout or ():
                if MARK in line:
                    said |= json.loads(line.partition(MARK)[2])
                if "progress" in said:
                    progress(said.pop("progress"))
        finally:
            watch.done.set()
            child.kill()
    if "result" in said:
        return {**said["result"], "cpu_percent": watch.cpu_percent, "peak_rss_mb": watch.peak_mb}
    if cause := said.get("error") or watch.verdict:
        raise ProcessError(cause)
    raise ProcessKilledError(
        f"its process ended with code {child.returncode}, perhaps for want of memory; see {log}"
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
            while not self.done.wait(0.05):
                before, looked = looked, time.monotonic()
                if self.process.status() != psutil.STATUS_STOPPED:
                    clock += min(looked - before, GAP_SECONDS)
                cpu = sum(self.process.cpu_times()[:2])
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


def _serve(function: str, arguments: str) -> None:
    _end_with_parent()
    module, name = function.split(":")
    try:
        tell_parent(result=getattr(importlib.import_module(module), name)(**json.loads(arguments)))
    except Exception as error:
        with suppress(OSError):
            traceback.print_exc()
        tell_parent(error=f"{type(error).__name__}: {error}"[:1000])
    # TensorFlow takes a second to unload itself, and nothing is left to save.
    os._exit(0)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
