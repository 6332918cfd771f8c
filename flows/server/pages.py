"""The readers' pages, behind their password."""

import base64
import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from flows.server.guard import Guard
from meterdx.reporting.links import MOUNT
from meterdx.web import create_app
from meterdx.workspace import Workspace

CHALLENGE = {"www-authenticate": 'Basic realm="meterdx", charset="UTF-8"'}


def readers_pages(workspace: Workspace, config: Path | None, passwords: Sequence[str]) -> ASGIApp:
    app = Router([Mount(MOUNT, create_app(workspace, config))])
    return Guard(_Locked(app, passwords) if passwords else app, any_host=bool(passwords))


@dataclass
class _Locked:
    app: ASGIApp
    # Each is "user:password".
    passwords: Sequence[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._admits(Headers(scope=scope)):
            await self.app(scope, receive, send)
        else:
            refusal = PlainTextResponse("These pages need a password.", 401, CHALLENGE)
            await refusal(scope, receive, send)

    def _admits(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        return scheme.lower() == "basic" and any(
            hmac.compare_digest(given.encode(), base64.b64encode(password.encode()))
            for password in self.passwords
        )
