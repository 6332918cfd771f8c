"""Keeps Prefect's runner going until it is asked to stop, or loses its server."""

import asyncio
import io
import signal
import time
from collections.abc import Sequence
from contextlib import redirect_stdout

from prefect.runner import Runner

from flows.server import supervision
from flows.server.connection import full_disk
from meterdx.reporting.notify import Notifier
from meterdx.wording import words
from tasks.dashboard import TERMINAL

SILENT_SECONDS = 60
# Less than the systemd unit's TimeoutStopSec.
STOP_SECONDS = 60
TICK = 0.2


async def run(runner: Runner, notifier: Notifier, stops: Sequence[int]) -> bool:
    """Returns whether it lost the server. `stops` is from `noting_stops`; a second one hurries."""
    supervision.stops = stops
    # `start` installs this handler, and Prefect's own one raises until the runner is up.
    runner.handle_sigterm = signal.getsignal(signal.SIGTERM)  # type: ignore[method-assign,assignment]
    # The runner prints tracebacks when it gives up on a server.
    with redirect_stdout(io.StringIO()):
        running = asyncio.create_task(runner.start())
        await _watch(runner, running, notifier, stops)
        lost = not stops
        stopping = asyncio.create_task(_stop(runner))
        deadline = time.monotonic() + STOP_SECONDS
        while not running.done() and len(stops) < 2 and time.monotonic() < deadline:
            await asyncio.wait([running], timeout=TICK)
        for task in (stopping, running):
            task.cancel()
        await asyncio.gather(stopping, running, return_exceptions=True)
    return lost


async def _watch(
    runner: Runner, running: asyncio.Task[None], notifier: Notifier, stops: Sequence[int]
) -> None:
    # Silence is counted in ticks, so that a machine's sleep does not count.
    was_full, polled, silent = None, None, 0.0
    while not (running.done() or stops or silent > SILENT_SECONDS):
        await asyncio.wait([running], timeout=TICK)
        polled, silent = runner.last_polled, silent + TICK if runner.last_polled == polled else 0
        # On a full disk the server cannot even record that a run is due, so no run can tell of it.
        if (full := full_disk(notifier.workspace)) and not was_full:
            TERMINAL.error("%s", words(full))
            notifier.send("disk-full", full)
        was_full = full


async def _stop(runner: Runner) -> None:
    while not runner.started:
        await asyncio.sleep(TICK)
    await runner.astop()
    # A run that was just being started had no process to cancel, and the runner would wait for it.
    while True:
        await asyncio.sleep(TICK)
        await runner.cancel_all()
