"""Puts the routes together, and answers for whatever they refuse."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from meterdx.errors import InputError, MeterdxError
from meterdx.web import description, endpoint, files, listing, upload
from meterdx.web.site import HEADERS, RefusalError, Site
from meterdx.wording import Notice, notice, words
from meterdx.workspace import Workspace


def create_app(workspace: Workspace, config: Path | None = None) -> FastAPI:
    site = Site(workspace, config)
    # FastAPI's own documentation page loads its scripts from the internet.
    app = FastAPI(
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for module in (endpoint, description, listing, upload, files):
        app.include_router(module.routes(site))

    def refuse(request: Request, error: Exception) -> Response:
        status, said = _verdict(error)
        if request.url.path.endswith(("/diagnose", ".json")):
            response = endpoint.as_json({"detail": words(said, site.language)}, status)
        else:
            template = "upload.html" if request.method == "POST" else "refused.html"
            response = site.page(request, template, status, said=said, limits=upload.LIMITS)
        if status == 429:
            response.headers["Retry-After"] = "1"
        response.headers.update(HEADERS | dict(getattr(error, "headers", None) or {}))
        return response

    kinds = (RefusalError, MeterdxError, HTTPException, RequestValidationError, ClientDisconnect)
    for kind in kinds:
        app.add_exception_handler(kind, refuse)
    return app


def _verdict(error: Exception) -> tuple[int, Notice]:
    match error:
        case RefusalError():
            return error.status, error.said
        case HTTPException(status_code=404):
            return 404, notice("web-not-found")
        case HTTPException():
            return error.status_code, notice("as-written", text=error.detail)
        case RequestValidationError():
            first = error.errors()[0]
            return 422, notice("as-written", text=f"{first['loc'][-1]}: {first['msg']}")
        case InputError() | ClientDisconnect():
            return 422, notice("as-written", text=str(error))
    return 503, notice("as-written", text=str(error))
