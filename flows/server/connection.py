"""Gives a command a Prefect server to report to. Prefect is imported once its settings are set."""

import gc
import importlib
import json
import logging
import os
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from flows.server.environment import (
    OWN_SERVER,
    TEMPORARY_SERVER,
    client_variables,
    prefect_home,
    variables,
)
from meterdx.errors import InputError, MeterdxError
from meterdx.reporting.notify import Webhook
from meterdx.system.presence import is_present, present
from meterdx.system.storage import read_json
from meterdx.workspace import Workspace

URL, AUTH, KEY = "PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_API_KEY"
SERVER_AUTH = "PREFECT_SERVER_API_AUTH_STRING"
# With less than this, Prefect's database may fail at every request, each after a long wait.
MIN_FREE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Server:
    url: str
    # It runs in this process, on the workspace's database.
    own: bool


@contextmanager
def connected(workspace: Workspace, webhook: str | None = None) -> Iterator[Server]:
    """Use the server in PREFECT_API_URL, or the workspace's `serve`, or else a temporary one.

    A run that cannot start has no flow to report it, so `webhook` is told of that here.
    """
    if os.environ.get(URL):
        way = joined(workspace, {})
    elif address := _served_at(workspace):
        way = joined(workspace, address)
    else:
        way = hosted(workspace, socket.create_server(("127.0.0.1", 0)), TEMPORARY_SERVER)
    with ExitStack() as stack:
        try:
            server = stack.enter_context(way)
        except (MeterdxError, OSError) as error:
            Webhook(webhook, workspace).send("run-failed", f"A run could not start. {error}")
            raise
        yield server


@contextmanager
def joined(workspace: Workspace, address: dict[str, str]) -> Iterator[Server]:
    with _prefect(workspace, address):
        _check_the_answer()
        yield Server(os.environ[URL], own=False)


@contextmanager
def hosted(
    workspace: Workspace, listener: socket.socket, settings: dict[str, str]
) -> Iterator[Server]:
    """Run a server on the workspace's own Prefect database."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}/api"
    home = prefect_home(workspace)
    own = OWN_SERVER | settings | {URL: url, "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui")}
    if password := own.get(SERVER_AUTH) or os.environ.get(SERVER_AUTH):
        own[AUTH] = password
    with listener, ExitStack() as stack:
        stack.enter_context(_prefect(workspace, own, host))
        with _importing():
            from flows.server.thread import server_thread

            stack.enter_context(server_thread(listener, home))
        try:
            yield Server(url, own=True)
        finally:
            send_records()


@contextmanager
def only_serve(workspace: Workspace) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(present(prefect_home(workspace) / "serving"))
        except TimeoutError:
            raise MeterdxError(f"`meterdx serve` is already running on {workspace.root}.") from None
        _address_file(workspace).unlink(missing_ok=True)
        stack.callback(_address_file(workspace).unlink, missing_ok=True)
        yield


def announce(workspace: Workspace) -> None:
    """Tell the workspace's other commands which server this process uses."""
    address = {name: os.environ[name] for name in (URL, AUTH, KEY) if name in os.environ}
    # It may hold a password.
    _address_file(workspace).touch(mode=0o600)
    _address_file(workspace).write_text(json.dumps(address))


def send_records(seconds: float = 30) -> None:
    """Prefect sends task states and logs in the background. Wait until they have gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=seconds)
    APILogWorker.drain_all(timeout=seconds)


def full_disk(workspace: Workspace) -> str | None:
    """A sentence, if it is."""
    if (free := shutil.disk_usage(workspace.root).free) >= MIN_FREE_BYTES:
        return None
    return f"The disk of {workspace.root} is full: {free / 2**20:.1f} MB are free."


def _address_file(workspace: Workspace) -> Path:
    return prefect_home(workspace) / "serving.json"


def _served_at(workspace: Workspace) -> dict[str, str]:
    # A `serve` that is just starting, or is another user's, has no address to read.
    with suppress(OSError, ValueError):
        if is_present(prefect_home(workspace) / "serving"):
            return dict(read_json(_address_file(workspace)))
    return {}


@contextmanager
def _prefect(workspace: Workspace, settings: dict[str, str], *unproxied: str) -> Iterator[None]:
    """Set Prefect up for this workspace, and put its failures into words."""
    home = prefect_home(workspace)
    home.mkdir(parents=True, exist_ok=True)
    if problem := full_disk(workspace):
        raise MeterdxError(problem)
    # Prefect prints a traceback for every batch of logs that it cannot deliver.
    logging.raiseExceptions = False
    with variables(client_variables(workspace, *unproxied) | settings), _orderly_sigterm():
        # Prefect also reads .env, prefect.toml and pyproject.toml in the working directory.
        with chdir(home), _importing():
            if "prefect.context" in sys.modules:
                sys.modules["prefect.context"].refresh_global_settings_context()
            importlib.import_module("prefect.main")
        try:
            yield
        except httpx.HTTPError as error:
            lost = f"The Prefect server stopped answering ({_first_line(error)})."
            raise MeterdxError(
                f"{full_disk(workspace) or lost} The next run carries on where this one stopped."
            ) from error


def _check_the_answer() -> None:
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    try:
        with (
            temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
            get_client({"timeout": 20}, sync_client=True) as client,
        ):
            client.read_flows(limit=1)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, RuntimeError) as error:
        locked = isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 401
        advice = f"Set {AUTH} to its user:password." if locked else f"Start it, or unset {URL}."
        raise InputError(
            f"Cannot use the Prefect server at {os.environ[URL]}: {_first_line(error)}. {advice}"
        ) from None


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__


@contextmanager
def _importing() -> Iterator[None]:
    """Imports make no garbage, yet the collector would spend a quarter of their time looking."""
    gc.disable()
    try:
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
