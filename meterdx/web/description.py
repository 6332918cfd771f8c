"""The endpoint's OpenAPI document, and its page. The fields are those of today's champion."""

import json
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from typing import Any

import polars as pl
from fastapi import APIRouter, Request, Response

from meterdx import schema
from meterdx.diagnosis.champion import Champion
from meterdx.diagnosis.stock import PROBABILITY
from meterdx.exports.headers import Wanted, wanted_columns
from meterdx.runs.run import Run
from meterdx.settings import Columns
from meterdx.web.endpoint import LIMITS, as_json
from meterdx.web.limits import SILENT_SECONDS
from meterdx.web.site import RefusalError, Site
from meterdx.wording import notice, translator, words

Json = dict[str, Any]
TEXT: Json = {"type": "string"}


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/openapi.json")
    def openapi(request: Request) -> Response:
        return as_json(describe(site, request))

    @router.get("/docs")
    def docs(request: Request) -> Response:
        api = describe(site, request)
        tickets = api["components"]["schemas"]["Ticket"]["examples"]
        example = json.dumps(tickets, indent=2, default=str, ensure_ascii=False)
        return site.page(request, "docs.html", api=api, example=example)

    return router


def describe(site: Site, request: Request) -> Json:
    language, champion = site.language, None
    _ = translator(language)
    # Integration can begin before the first model is trained.
    with suppress(RefusalError):
        champion = site.champion
    ticket, row = ({"$ref": f"#/components/schemas/{name}"} for name in ("Ticket", "Row"))
    tickets = {"type": "array", "items": ticket, "maxItems": LIMITS.tickets}
    answer = _object(
        champion=TEXT, rows={"type": "array", "items": row}, notes={"type": "array", "items": TEXT}
    )
    refusals = {
        400: _("The body is not JSON in UTF-8."),
        408: _("Nothing was sent for {seconds} s.").format(seconds=SILENT_SECONDS),
        413: _("More than {megabytes} MB or {tickets:,} tickets.").format(**vars(LIMITS)),
        422: _("A field is missing or cannot be used. The message names it."),
        429: _("{places} requests are in progress already. Try again.").format(**vars(LIMITS)),
        503: words(notice("web-no-model"), language),
    }
    operation = {
        "operationId": "diagnose",
        "summary": _("Diagnoses one ticket or a list of them with the model in use."),
        "parameters": [
            {"name": "reasons", "in": "query", "schema": {"type": "boolean", "default": True}}
        ],
        "requestBody": {"required": True} | _content({"oneOf": [tickets, ticket]}),
        "responses": {
            "200": {"description": _("One row for each ticket, in the same order.")}
            | _content(answer),
            **{
                str(status): {"description": text} | _content(_object(detail=TEXT))
                for status, text in refusals.items()
            },
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "meterdx", "version": version("meterdx")},
        "servers": [{"url": request.scope.get("root_path") or "/"}],
        "paths": {"/diagnose": {"post": operation}},
        "security": [{}, {"password": []}],
        "components": {
            "schemas": {"Ticket": _ticket(champion, language), "Row": _row(champion, language)},
            "securitySchemes": {"password": {"type": "http", "scheme": "basic"}},
        },
    }


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _content(shape: Json) -> Json:
    return {"content": {"application/json": {"schema": shape}}}


def _ticket(champion: Champion | None, language: str) -> Json:
    _ = translator(language)
    meanings = {
        "identifier": _("Identifies the fault, for the track record. Send it as text."),
        "date": _("A date, best as YYYY-MM-DD."),
        "categorical": _("A name or a code, as in the exports."),
        "numeric": _("A number."),
        "text": _("Free text or a list of codes."),
        "kept": _("Copied to the answer."),
    }

    def field(column: Wanted) -> Json:
        shape = {"type": ["number" if column.numeric else "string", "null"]}
        return shape | {"description": meanings[column.kind]}

    if champion:
        columns, required = champion.columns(), champion.required
    else:
        usual = wanted_columns(Columns())
        columns = [c for c in usual if c.name not in (schema.FAULT_TYPE, schema.CONFIRMED_DATE)]
        required = [schema.FAULT_DATE]
    fields = {column.header or column.name: column for column in columns}
    example = (_example(champion) if champion else {}) | {schema.FAULT_DATE: date.today()}
    return {
        "type": "object",
        "properties": {name: field(column) for name, column in fields.items()},
        "required": [name for name, column in fields.items() if column.name in required],
        "examples": [{name: example.get(column.name) for name, column in fields.items()}],
    }


def _example(champion: Champion) -> Json:
    """The newest meter's attributes, without whatever says whose it is."""
    run = Run(champion.workspace.runs / champion.id)
    names = [*run.kinds.categorical, *run.kinds.numeric, schema.OPERATION_DATE]
    return pl.scan_parquet(run.records, glob=False).select(names).tail(1).collect().to_dicts()[0]


def _row(champion: Champion | None, language: str) -> Json:
    _ = translator(language)
    number, optional = {"type": "number"}, {"type": ["string", "null"]}
    fields = {
        schema.ASSET: (optional, _("As it was sent. The ticket's other fields come back too.")),
        "diagnosis": (TEXT, _("The fault to expect.")),
        "diagnosis_probability": (number, _("The probability of that fault.")),
        "most_probable": (TEXT, _("Differs where a rarer type is likely enough to check.")),
        "candidates": (TEXT, _("The types to be ready for, likeliest first, joined by |.")),
        "action": (optional, _("What to do, if the settings list actions.")),
        "reasons": (optional, _("What weighed most.")),
        "note": (optional, _("Anything odd about the ticket or its diagnosis.")),
    }
    for name in champion.fault_types if champion else ():
        fields[PROBABILITY + name] = (number, _("The probability of that fault."))
    return {
        "type": "object",
        "properties": {
            name: shape | {"description": text} for name, (shape, text) in fields.items()
        },
    }
