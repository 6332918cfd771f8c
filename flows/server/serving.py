"""`meterdx serve`: its own server or the one in PREFECT_API_URL, the pages, and the schedules."""

import asyncio
import errno
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flows.server.connection import SERVER_AUTH, Server, announce, hosted, joined, only_serve
from flows.server.environment import (
    SERVED_LANGUAGE,
    SERVED_WEBHOOK,
    URL,
    is_loopback,
    origin,
    variables,
)
from meterdx.errors import InputError, MeterdxError
from meterdx.reporting import links
from meterdx.reporting.notify import Notifier
from meterdx.settings import Serve, Settings
from meterdx.system.signals import noting_stops
from meterdx.wording import notice
from meterdx.workspace import Workspace

DEFAULT_PORT = 4200


def serve(
    workspace: Workspace,
    config: Path | None,
    settings: Settings,
    *,
    on_ready: Callable[[str, str | None], None],
    on_run: Any,
) -> None:
    """Serve until stopped. `on_ready` is given the addresses of the dashboard and the pages."""
    notifier = Notifier(workspace, settings.operation.webhook, settings.language)
    way = _joining if os.environ.get(URL) else _hosting

    with (
        noting_stops() as stops,
        only_serve(workspace),
        variables({SERVED_WEBHOOK: notifier.url, SERVED_LANGUAGE: settings.language}),
        _told_of_a_stop(notifier),
        way(workspace, config, settings.serve) as server,
    ):
        from prefect.settings import get_current_settings

        from flows.server.deployments import offers, register
        from flows.server.runner import run
        from flows.server.supervision import close_orphans

        offered = offers(workspace, config, settings.serve)
        announce(workspace)
        close_orphans(notifier)
        runner = asyncio.run(register(offered, server, on_run))
        if stops:
            return
        notifier.once_each("serve-stopped", {})
        on_ready(get_current_settings().ui_url or server.url, links.link())
        if asyncio.run(run(runner, notifier, stops)):
            raise MeterdxError(f"Lost the Prefect server at {server.url}.")


@contextmanager
def _told_of_a_stop(notifier: Notifier) -> Iterator[None]:
    try:
        yield
    except (MeterdxError, OSError) as error:
        # systemd tries again every few seconds, so it is told once until `serve` is back.
        stopped = notice("serve-stopped", cause=str(error))
        notifier.once_each("serve-stopped", {type(error).__name__: stopped})
        raise


@contextmanager
def _hosting(workspace: Workspace, config: Path | None, settings: Serve) -> Iterator[Server]:
    auth = settings.auth or os.environ.get(SERVER_AUTH)
    if not auth and not is_loopback(settings.host):
        raise InputError(
            f"Whoever reaches {settings.host} could run code on this machine, so that address "
            'needs a password. Set METERDX_SERVE__AUTH, or serve.auth, to "user:password".'
        )
    with _listen(settings) as listener:
        from flows.server.pages import readers_pages

        pages = readers_pages(workspace, config, [*filter(None, (settings.reader_auth, auth))])
        own = {SERVER_AUTH: auth, links.FROM_AFAR: _address(listener, settings)}
        with hosted(workspace, listener, own, pages) as server:
            yield server


@contextmanager
def _joining(workspace: Workspace, config: Path | None, settings: Serve) -> Iterator[Server]:
    """The pages need a port of their own, and the joined server's is not one."""
    with joined(workspace, {}) as server, ExitStack() as stack:
        theirs = urlsplit(server.url)
        taken = is_loopback(theirs.hostname or "") and theirs.port == settings.port
        if settings.port is not None and not taken:
            from flows.server.pages import readers_pages
            from flows.server.thread import server_thread

            passwords = [*filter(None, (settings.reader_auth, settings.auth))]
            if not passwords and not is_loopback(settings.host):
                raise InputError(
                    f"Whoever reaches {settings.host} could read the tickets, so that address "
                    'needs a password. Set serve.reader_auth to "user:password".'
                )
            listener = stack.enter_context(_listen(settings))
            stack.enter_context(
                server_thread(readers_pages(workspace, config, passwords), listener)
            )
            seen = (links.FROM_AFAR, links.FROM_DASHBOARD)
            stack.enter_context(variables(dict.fromkeys(seen, _address(listener, settings))))
        yield server


def _address(listener: socket.socket, settings: Serve) -> str:
    """Of the pages, for people at other desks."""
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    base = settings.public_url or origin(host, listener.getsockname()[1])
    return f"{base.rstrip('/').removesuffix(links.MOUNT)}{links.MOUNT}/"


def _listen(settings: Serve) -> socket.socket:
    host, port = settings.host, DEFAULT_PORT if settings.port is None else settings.port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Choose another with --port.") from None
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
