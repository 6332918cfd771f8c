"""Gives a command a Prefect server to report to. Prefect is imported once its settings are set."""

import gc
import importlib
import json
import logging
import os
import re
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import httpx
from packaging.version import Version

from flows.server.audience import sign_of_serve
from flows.server.environment import (
    OWN_SERVER,
    TEMPORARY_SERVER,
    URL,
    client_variables,
    origin,
    prefect_home,
    unheeded,
    variables,
)
from flows.server.identity import identity
from meterdx.errors import InputError, MeterdxError
from meterdx.reporting import links
from meterdx.reporting.notify import Notifier
from meterdx.settings import Settings
from meterdx.system.presence import is_present, present
from meterdx.system.signals import deferring_stops
from meterdx.system.storage import read_json
from meterdx.wording import Notice, notice, words
from meterdx.workspace import Workspace

if TYPE_CHECKING:
    from starlette.types import ASGIApp

AUTH, KEY = "PREFECT_API_AUTH_STRING", "PREFECT_API_KEY"
SERVER_AUTH = "PREFECT_SERVER_API_AUTH_STRING"
LINKS = (links.FROM_AFAR, links.FROM_DASHBOARD)
# With less than this, Prefect's database may fail at every request, each after a long wait.
MIN_FREE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Server:
    url: str
    # It runs in this process, on the workspace's database.
    own: bool


@contextmanager
def connected(workspace: Workspace, settings: Settings | None = None) -> Iterator[Server]:
    """Use the server in PREFECT_API_URL, or the workspace's `serve`, or else a temporary one.

    A run that cannot start has no flow to report it, so that is told here.
    """
    if re.search("[\udc80-\udcff]", str(workspace.root)):
        raise InputError(f"The workspace's path {workspace.root} is not UTF-8. Rename it.")
    served = _served_at(workspace)
    if os.environ.get(URL):
        way = joined(workspace, {name: served.get(name) for name in LINKS})
    elif served:
        way = joined(workspace, served)
    else:
        way = hosted(workspace, socket.create_server(("127.0.0.1", 0)), TEMPORARY_SERVER)
    with _orderly_sigterm(), ExitStack() as stack:
        try:
            server = stack.enter_context(way)
        except (MeterdxError, OSError) as error:
            if settings:
                notifier = Notifier(workspace, settings.operation.webhook, settings.language)
                notifier.send("run-failed", notice("run-not-started", cause=str(error)))
            raise
        from prefect import tags

        with tags(identity(workspace)):
            yield server


@contextmanager
def joined(workspace: Workspace, address: Mapping[str, str | None]) -> Iterator[Server]:
    with _prefect(workspace, address):
        _check_the_answer()
        yield Server(_without_password(os.environ[URL]), own=False)


@contextmanager
def hosted(
    workspace: Workspace,
    listener: socket.socket,
    settings: Mapping[str, str | None],
    pages: ASGIApp | None = None,
) -> Iterator[Server]:
    """Run a server on the workspace's own Prefect database."""
    with listener, ExitStack() as stack:
        with _importing():
            from flows.server.database import DATABASE, choose_database
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url, home = f"{origin(host, port)}/api", prefect_home(workspace)
        password = settings.get(SERVER_AUTH) or os.environ.get(SERVER_AUTH)
        own = {
            **OWN_SERVER,
            **settings,
            URL: url,
            AUTH: password,
            SERVER_AUTH: password,
            DATABASE: choose_database(home),
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
            # The dashboard of this database is `serve`'s, even if that is not running now.
            links.FROM_DASHBOARD: f"{links.MOUNT}/",
        }
        stack.enter_context(variables(unheeded()))
        stack.enter_context(_prefect(workspace, own, host))
        with _importing():
            from flows.server.hosting import prefect_server

            stack.enter_context(prefect_server(listener, home, pages))
        try:
            yield Server(url, own=True)
        finally:
            send_records()


@contextmanager
def only_serve(workspace: Workspace) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(present(sign_of_serve(workspace)))
        except TimeoutError:
            raise MeterdxError(f"`meterdx serve` is already running on {workspace.root}.") from None
        _address_file(workspace).unlink(missing_ok=True)
        stack.callback(_address_file(workspace).unlink, missing_ok=True)
        yield


def announce(workspace: Workspace) -> None:
    """Tell the workspace's other commands which server this process uses."""
    address = {name: os.environ[name] for name in (URL, AUTH, KEY, *LINKS) if name in os.environ}
    # It may hold a password.
    _address_file(workspace).touch(mode=0o600)
    _address_file(workspace).write_text(json.dumps(address))


def send_records(seconds: float = 30) -> None:
    """Prefect sends task states and logs in the background. Wait until they have gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=seconds)
    APILogWorker.drain_all(timeout=seconds)


def full_disk(workspace: Workspace) -> Notice | None:
    if (free := shutil.disk_usage(workspace.root).free) >= MIN_FREE_BYTES:
        return None
    return notice("disk-full", folder=str(workspace.root), free=free / 2**20)


def _address_file(workspace: Workspace) -> Path:
    return prefect_home(workspace) / "serving.json"


def _served_at(workspace: Workspace) -> dict[str, str]:
    # A `serve` that is just starting, or is another user's, has no address to read.
    with suppress(OSError, ValueError):
        if is_present(sign_of_serve(workspace)):
            return dict(read_json(_address_file(workspace)))
    return {}


@contextmanager
def _prefect(
    workspace: Workspace, settings: Mapping[str, str | None], *unproxied: str
) -> Iterator[None]:
    """Set Prefect up for this workspace, and put its failures into words."""
    home = prefect_home(workspace)
    home.mkdir(parents=True, exist_ok=True)
    if problem := full_disk(workspace):
        raise MeterdxError(words(problem))
    # Prefect prints a traceback for every batch of logs that it cannot deliver.
    logging.raiseExceptions = False
    with variables({**client_variables(workspace, *unproxied), **settings}):
        # Prefect also reads .env, prefect.toml and pyproject.toml in the working directory.
        with chdir(home), _importing():
            if "prefect.context" in sys.modules:
                sys.modules["prefect.context"].refresh_global_settings_context()
            importlib.import_module("prefect.main")
        try:
            yield
        except httpx.HTTPError as error:
            lost = f"The Prefect server stopped answering ({_first_line(error)})."
            cause = words(full) if (full := full_disk(workspace)) else lost
            raise MeterdxError(
                f"{cause} The next run carries on where this one stopped."
            ) from error


def _check_the_answer() -> None:
    from prefect.client.base import ServerType
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    cannot = f"Cannot use the Prefect server at {_without_password(os.environ[URL])}"
    try:
        with (
            temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
            get_client({"timeout": 20}, sync_client=True) as client,
        ):
            if client.server_type != ServerType.CLOUD:
                found, needed = Version(client.api_version()), Version(client.client_version())
                if found.major != needed.major or found.minor < needed.minor:
                    raise InputError(
                        f"{cannot}: it is Prefect {found}, and meterdx needs {needed.major}."
                        f"{needed.minor} or a later {needed.major}.x. Upgrade it, or unset {URL}."
                    )
            client.read_flows(limit=1)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
        raise InputError(f"{cannot}: {_first_line(error)}. Correct {URL}.") from None
    except (httpx.HTTPError, ValueError, TypeError, RuntimeError) as error:
        cause = f"{cannot}: {_first_line(error)}."
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 401:
            raise InputError(f"{cause} Set {AUTH} to its user:password.") from None
        # It may be back in a minute, so this is no fault of the settings: systemd tries again.
        raise MeterdxError(f"{cause} Start it, or unset {URL}.") from None


def _first_line(error: Exception) -> str:
    return _without_password(str(error).partition("\n")[0].rstrip(".")) or type(error).__name__


def _without_password(text: str) -> str:
    return re.sub(r"//[^/\s]*@", "//", text)


@contextmanager
def _importing() -> Iterator[None]:
    """Imports make no garbage, yet the collector would spend a quarter of their time looking."""
    gc.disable()
    try:
        # Pydantic would turn a Ctrl-C in Prefect's start-up into an error of its own.
        with deferring_stops():
            yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _orderly_sigterm() -> Iterator[None]:
    """Unwind on SIGTERM as on Ctrl-C, so that the run's last records are stored."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield
