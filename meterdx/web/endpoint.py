"""`POST /diagnose`: tickets as JSON in, the work list's rows out."""

import codecs
from typing import Any

import msgspec
from fastapi import APIRouter, Request, Response

from meterdx.diagnosis.track_record import jot
from meterdx.exports import Export
from meterdx.schema import FAULT_DATE
from meterdx.web.limits import Desk, Limits
from meterdx.web.site import HEADERS, RefusalError, Site
from meterdx.wording import notice, words

LIMITS = Limits(megabytes=10, tickets=10_000, at_once=2, places=64)


def routes(site: Site) -> APIRouter:
    router, desk = APIRouter(), Desk(LIMITS)

    @router.post("/diagnose")
    async def diagnose(request: Request, reasons: bool = True) -> Response:
        async with desk.admitted(request) as admitted:
            body = await admitted.body()
            return await desk.do(lambda: _answer(site, _tickets(body), reasons))

    return router


def as_json(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, HEADERS, "application/json")


def _tickets(body: bytes) -> list[Any]:
    try:
        # .NET and PowerShell put a byte-order mark in front.
        sent = msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RefusalError(400, "web-not-json", cause=str(error)) from None
    tickets = sent if isinstance(sent, list) else [sent]
    LIMITS.check(len(tickets))
    return tickets


def _answer(site: Site, tickets: list[Any], reasons: bool) -> Response:
    champion = site.champion
    exports = champion.read(tickets)
    _refuse_undated(exports[0])
    listed, notices = champion.work_list(exports, reasons=reasons), champion.notices()
    try:
        jot(site.workspace, champion.id, listed.table.filter(listed.still_open))
    except OSError as error:
        notices.append(notice("list-not-kept", cause=error.strerror))
    return as_json(
        {
            "champion": champion.id,
            "rows": msgspec.Raw(listed.table.write_json()),
            "notes": [words(each, champion.settings.language) for each in notices],
        }
    )


def _refuse_undated(export: Export) -> None:
    """A bad date among good ones gets a note, as in a file. If none is good, the caller erred."""
    if export.rows.height and not export.rows[FAULT_DATE].count():
        raise RefusalError(422, "web-undated", field=export.headers[FAULT_DATE])
