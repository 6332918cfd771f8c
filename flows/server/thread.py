"""A web server in a thread, which shares this process's imports and cannot outlive it."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

# Stopping gets this long, so that a full disk cannot hang a command.
STOP_SECONDS = 15


@contextmanager
def server_thread(app: ASGIApp, listener: socket.socket) -> Iterator[bool]:
    """Yields whether it started."""
    # asyncio leaves this off on such a socket, and each answer would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="on",
        # Longer than Prefect's client keeps a connection, or it would meet closed ones and retry.
        timeout_keep_alive=60,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="server", daemon=True)
    thread.start()
    try:
        _wait_until(lambda: server.started or not thread.is_alive(), 120)
        yield server.started
    finally:
        # The last task records may still be coming in over their WebSocket.
        _wait_until(lambda: not server.server_state.tasks, 1)
        server.should_exit = True
        thread.join(STOP_SECONDS)


def _wait_until(fact: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not fact() and time.monotonic() < deadline:
        time.sleep(0.01)
