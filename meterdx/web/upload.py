"""The form that takes a file of tickets and returns its work list. Nothing of the file is kept."""

import re
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from meterdx.diagnosis.queue import WORK_LIST
from meterdx.system.isolation import run_isolated
from meterdx.web import listing
from meterdx.web.files import download
from meterdx.web.limits import Desk, Limits
from meterdx.web.site import RefusalError, Site

LIMITS = Limits(megabytes=50, tickets=200_000, at_once=1, places=8)
SECONDS = 600
ROWS_SHOWN = 500
# What the form's buttons ask for, and the file that it takes.
ENDINGS = {"xlsx": "xlsx", "csv": "csv", "page": "csv"}


def routes(site: Site) -> APIRouter:
    router, desk = APIRouter(), Desk(LIMITS)

    @router.get("/upload")
    def form(request: Request) -> Response:
        return site.page(request, "upload.html", said=None, limits=LIMITS)

    @router.post("/upload")
    async def take(request: Request) -> Response:
        async with desk.admitted(request) as admitted, admitted.form(max_files=1) as sent:
            file, form = sent.get("file"), str(sent.get("format", "xlsx"))
            if not (isinstance(file, UploadFile) and file.filename and form in ENDINGS):
                raise RefusalError(422, "web-no-file")
            over = threading.Event()
            try:
                return await desk.do(lambda: _answer(site, request, file, form, over.is_set))
            finally:
                over.set()

    return router


def _answer(
    site: Site, request: Request, file: UploadFile, form: str, over: Callable[[], bool]
) -> Response:
    columns = site.champion.settings.columns
    name = re.sub(r"[^\w.() -]", "_", re.split(r"[/\\]", file.filename or "")[-1])[-60:]
    name = name.strip(". ") or "tickets"
    with TemporaryDirectory(prefix="meterdx-") as temporary:
        folder = Path(temporary)
        export, output = folder / "sent" / name, folder / f"{WORK_LIST}.{ENDINGS[form]}"
        export.parent.mkdir()
        with export.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        # A small file can unpack to gigabytes, and this process also keeps the schedule.
        result = run_isolated(
            "meterdx.diagnosis.apart:write_work_list",
            {
                "workspace": str(site.workspace.root),
                "config": site.config and str(site.config),
                "export": str(export),
                "output": str(output),
                "most": LIMITS.tickets,
            },
            log=folder / "log",
            deadline=SECONDS,
            wanted=lambda: not over(),
        )
        if refused := result.get("refused"):
            raise RefusalError(422, "as-written", text=refused)
        LIMITS.check(result["rows"])
        if form != "page":
            return download(output.open("rb"), f"{Path(name).stem}-{output.name}")
        rows = listing.shown(listing.scan(output).head(ROWS_SHOWN), columns)
        values: dict[str, Any] = {"name": name, "summary": result} | rows
        return site.page(request, "uploaded.html", 200, **values)
