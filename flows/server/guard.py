"""Keeps other websites that are open in the operator's browser away from meterdx's servers."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flows.server.environment import is_loopback

# The dashboard cannot be framed by another page, and fetches nothing from other hosts.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


@dataclass
class Guard:
    app: ASGIApp
    # A page whose name was rebound to this address still lacks the password, if there is one.
    any_host: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).setdefault("content-security-policy", POLICY)
            await send(message)

        if scope["type"] == "lifespan" or self._admits(scope):
            await self.app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = PlainTextResponse("Only this server's own pages may call it.", 403)
            await refusal(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        try:
            if not self.any_host and not is_loopback(urlsplit(f"//{host}").hostname or ""):
                return False
        except ValueError:
            return False
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return False
        # Images and scripts are requested without an origin. A link to the dashboard is welcome.
        foreign = headers.get("sec-fetch-site") in ("same-site", "cross-site")
        followed_link = headers.get("sec-fetch-dest") == "document"
        return not foreign or (followed_link and not scope["path"].startswith("/api"))
