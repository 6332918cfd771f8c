"""Reports and downloads, as runs and studies left them in the workspace."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from meterdx.runs.releases import Decision, Releases
from meterdx.runs.run import list_runs
from meterdx.stages.report import REPORT
from meterdx.web.site import HEADERS, RefusalError, Site

TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
READ = ["GET", "HEAD"]
BLOCK = 1024**2


def routes(site: Site) -> APIRouter:
    router, workspace = APIRouter(), site.workspace
    studies = workspace.root / "studies"

    def give(request: Request, folder: Path, name: str) -> Response:
        if name.rpartition("/")[2] != REPORT:
            return download(_opened(folder, name), name.rpartition("/")[2])
        with _opened(folder, name) as file:
            menu = site.render(request, "menu.html").encode()
            return HTMLResponse(file.read().replace(b"<body>", b"<body>" + menu, 1), 200, HEADERS)

    def give_for_readers(request: Request, parent: Path, folder: str, name: str) -> Response:
        """Such a folder also holds all the records and the models, which are not for readers."""
        if name not in ("", REPORT) and Path(name).suffix not in TYPES:
            raise RefusalError(404, "web-not-found")
        return give(request, parent, f"{folder}/{name or REPORT}")

    @router.api_route("/", methods=READ)
    def current(request: Request) -> Response:
        if not (workspace.latest / REPORT).exists():
            return site.page(request, "empty.html")
        return give(request, workspace.latest, REPORT)

    @router.get("/runs/")
    def runs(request: Request) -> Response:
        reported = [run for run in list_runs(workspace) if (run.folder / REPORT).exists()]
        releases = Releases.load(workspace)
        decisions: dict[str, Decision] = {each.run: each for each in releases.log}
        values = {"runs": reported[::-1], "decisions": decisions, "in_use": releases.champion}
        return site.page(request, "runs.html", 200, **values)

    @router.api_route("/runs/{run}/{name:path}", methods=READ)
    def of_run(request: Request, run: str, name: str) -> Response:
        return give_for_readers(request, workspace.runs, run, name)

    @router.get("/studies/")
    def all_studies(request: Request) -> Response:
        pages = studies.glob(f"*/{REPORT}")
        found = [(datetime.fromtimestamp(p.stat().st_mtime, UTC), p.parent.name) for p in pages]
        return site.page(request, "studies.html", studies=sorted(found, reverse=True))

    @router.api_route("/studies/{study}/{name:path}", methods=READ)
    def of_study(request: Request, study: str, name: str) -> Response:
        return give_for_readers(request, studies, study, name)

    @router.api_route("/results/{name:path}", methods=READ)
    def result(request: Request, name: str) -> Response:
        return give(request, workspace.root / "results", name)

    @router.api_route("/{stem:path}.{ending}", methods=READ)
    def latest(request: Request, stem: str, ending: str) -> Response:
        return give(request, workspace.latest, f"{stem}.{ending}")

    return router


def download(file: BinaryIO, name: str) -> Response:
    """From an open file, since a run may put another in its place at any moment."""

    def blocks() -> Iterator[bytes]:
        with file:
            yield from iter(lambda: file.read(BLOCK), b"")

    simple = quote(name) == name
    called = f'filename="{name}"' if simple else f"filename*=utf-8''{quote(name)}"
    headers = {
        "Content-Disposition": f"attachment; {called}",
        "Content-Length": str(os.fstat(file.fileno()).st_size),
    }
    kind = TYPES.get(Path(name).suffix, "application/octet-stream")
    return StreamingResponse(blocks(), 200, HEADERS | headers, kind)


def _opened(folder: Path, name: str) -> BinaryIO:
    """A file below the folder. A name with a dot in front is a draft, or leads upwards."""
    with suppress(OSError, ValueError):
        path = (folder / name).resolve()
        hidden = any(part.startswith(".") for part in Path(name).parts)
        if not hidden and not Path(name).anchor and path.is_relative_to(folder.resolve()):
            return path.open("rb")
    raise RefusalError(404, "web-not-found")
