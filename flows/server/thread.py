"""A Prefect server in a thread, which shares this process's imports and cannot outlive it."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

import uvicorn
from prefect.server.api.collections import KNOWN_VIEWS
from prefect.server.api.server import create_app
from prefect.server.utilities.messaging.memory import Topic
from prefect.settings import get_current_settings

from flows.server.database import prepare_database
from flows.server.guard import Guard
from meterdx.errors import MeterdxError

LOG_BYTES = 2_000_000
# Each step of stopping gets this long, so that a full disk cannot hang a command.
STOP_SECONDS = 15


@contextmanager
def server_thread(listener: socket.socket, home: Path) -> Iterator[None]:
    log = home / "server.log"
    advice = f"See {log}. The folder {home} holds only the dashboard's records, and may be deleted."
    # Without an address on GitHub for its catalogues, Prefect uses the copies that it ships.
    KNOWN_VIEWS.update(dict.fromkeys(KNOWN_VIEWS, ""))
    Topic.clear_all()
    app = create_app(ignore_cache=True)
    guarded = Guard(app, any_host=bool(get_current_settings().server.api.auth_string))
    config = uvicorn.Config(
        guarded,
        log_config=None,
        access_log=False,
        lifespan="on",
        # Longer than Prefect's client keeps a connection, or it would meet closed ones and retry.
        timeout_keep_alive=60,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="server", daemon=True)
    _log_to(log)
    try:
        prepare_database(home)
    except Exception as error:
        raise MeterdxError(f"Cannot open Prefect's database: {error}") from error
    thread.start()
    try:
        _wait_until(lambda: server.started or not thread.is_alive(), 120)
        if not server.started:
            raise MeterdxError(f"The Prefect server did not start. {advice}")
        yield
    finally:
        # Task records arrive as events. On stopping, the server stores only those it has taken up.
        _wait_until(lambda: not server.server_state.tasks, 1)
        _wait_until(lambda: _all_events_taken() or not thread.is_alive(), STOP_SECONDS)
        server.should_exit = True
        thread.join(STOP_SECONDS)


def _all_events_taken() -> bool:
    readers = Topic.by_name("events")._subscriptions
    return all(reader._queue.empty() for reader in readers)


def _wait_until(fact: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not fact() and time.monotonic() < deadline:
        time.sleep(0.01)


def _log_to(path: Path) -> None:
    handler = RotatingFileHandler(path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    handler.setLevel(logging.WARNING)
    for name in ("prefect.server", "prefect.runner", "uvicorn", "docket"):
        logging.getLogger(name).addHandler(handler)
