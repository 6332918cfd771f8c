"""`meterdx serve`: its own server or the one in PREFECT_API_URL, and the schedules."""

import asyncio
import errno
import os
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from flows.server.connection import SERVER_AUTH, URL, Server, announce, hosted, joined, only_serve
from flows.server.environment import SERVED_WEBHOOK, is_loopback, variables
from meterdx.errors import InputError
from meterdx.reporting.notify import Webhook
from meterdx.settings import Serve, Settings
from meterdx.workspace import Workspace


def serve(
    workspace: Workspace,
    config: Path | None,
    settings: Settings,
    *,
    on_ready: Callable[[str], None],
    on_run: Any,
) -> None:
    """Serve until stopped. `on_ready` is given the dashboard's address."""
    webhook = Webhook(settings.operation.webhook, workspace)
    with (
        only_serve(workspace),
        variables({SERVED_WEBHOOK: webhook.url or ""}),
        _server(workspace, settings.serve) as server,
    ):
        from prefect.settings import get_current_settings

        from flows.server import deployments
        from flows.server.supervision import close_orphans

        offered = deployments.offers(workspace, config, settings.serve)
        announce(workspace)
        close_orphans(webhook)
        dashboard = get_current_settings().ui_url or server.url
        asyncio.run(
            deployments.serve(
                offered, server, webhook, on_ready=lambda: on_ready(dashboard), on_run=on_run
            )
        )


def _server(workspace: Workspace, settings: Serve) -> AbstractContextManager[Server]:
    if os.environ.get(URL):
        return joined(workspace, {})
    auth = settings.auth or os.environ.get(SERVER_AUTH)
    return hosted(workspace, _listen(settings, bool(auth)), {SERVER_AUTH: auth} if auth else {})


def _listen(settings: Serve, has_password: bool) -> socket.socket:
    host, port = settings.host, settings.port
    if not has_password and not is_loopback(host):
        raise InputError(
            f"Whoever reaches {host} could run code on this machine, so that address needs a "
            'password. Set METERDX_SERVE__AUTH, or serve.auth, to "user:password".'
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Choose another with --port.") from None
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None
