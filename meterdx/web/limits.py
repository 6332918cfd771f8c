"""How much a request may bring, and how many are worked on or wait at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass

from fastapi import Request
from starlette.types import Message

from meterdx.web.site import RefusalError

MEGABYTE = 1_000_000
# A sender that goes quiet for this long gives up its place.
SILENT_SECONDS = 30


@dataclass(frozen=True)
class Limits:
    megabytes: int
    tickets: int
    at_once: int
    # Those at work, and those that wait or are still sending.
    places: int

    def check(self, tickets: int) -> None:
        if tickets > self.tickets:
            raise RefusalError(413, "web-too-many", rows=self.tickets)


class Desk:
    """Works on threads of its own, so that Prefect's server in the same process is not held up."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._present = limits, 0
        self._threads = ThreadPoolExecutor(limits.at_once, "readers")

    @asynccontextmanager
    async def admitted(self, request: Request) -> AsyncIterator[Request]:
        """The same request, whose body is refused as soon as it proves too large."""
        most, size = self._limits.megabytes * MEGABYTE, 0
        too_large = RefusalError(413, "web-too-large", megabytes=self._limits.megabytes)

        async def receive() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout(SILENT_SECONDS):
                    message = await request.receive()
            except TimeoutError:
                raise RefusalError(408, "web-silent") from None
            if (size := size + len(message.get("body", b""))) > most:
                raise too_large
            return message

        if int(request.headers.get("content-length", 0)) > most:
            raise too_large
        if self._present >= self._limits.places:
            raise RefusalError(429, "web-busy")
        self._present += 1
        try:
            yield Request(request.scope, receive)
        finally:
            self._present -= 1

    async def do[T](self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._threads.submit(work))
