"""meterdx's own Prefect server."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

from prefect.server.api.collections import KNOWN_VIEWS
from prefect.server.api.server import create_app
from prefect.server.utilities.messaging.memory import Topic
from prefect.settings import get_current_settings
from starlette.types import ASGIApp, Receive, Scope, Send

from flows.server.database import prepare_database
from flows.server.guard import Guard
from flows.server.thread import server_thread
from meterdx.errors import MeterdxError
from meterdx.reporting.links import MOUNT

LOG_BYTES = 2_000_000


@contextmanager
def prefect_server(listener: socket.socket, home: Path, pages: ASGIApp | None) -> Iterator[None]:
    """`pages` answers under /meterdx/, and its requests never reach Prefect."""
    log = home / "server.log"
    # Without an address on GitHub for its catalogues, Prefect uses the copies that it ships.
    KNOWN_VIEWS.update(dict.fromkeys(KNOWN_VIEWS, ""))
    Topic.clear_all()
    has_password = bool(get_current_settings().server.api.auth_string)
    prefect = Guard(create_app(ignore_cache=True), any_host=has_password)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        for_readers = f"{scope.get('path')}/".startswith(f"{MOUNT}/")
        await (pages if pages and for_readers else prefect)(scope, receive, send)

    _log_to(log)
    try:
        prepare_database(home)
    except Exception as error:
        raise MeterdxError(f"Cannot open Prefect's database: {error}") from error
    with server_thread(app, listener) as started:
        if not started:
            raise MeterdxError(
                f"The Prefect server did not start. See {log}. The folder {home} holds only the "
                "dashboard's records, and may be deleted."
            )
        yield


def _log_to(path: Path) -> None:
    handler = RotatingFileHandler(path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    handler.setLevel(logging.WARNING)
    for name in ("prefect.server", "prefect.runner", "uvicorn", "docket"):
        logging.getLogger(name).addHandler(handler)
