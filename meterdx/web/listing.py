"""A work list on a page, newest faults first and a hundred at a time."""

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import polars as pl
from fastapi import APIRouter, Query, Request, Response

from meterdx.diagnosis.queue import WORK_LIST, newest_queue
from meterdx.diagnosis.stock import PROBABILITY
from meterdx.diagnosis.workbook import UNIT
from meterdx.exports import kinds_of
from meterdx.exports.values import unwrap
from meterdx.settings import Columns
from meterdx.web.site import RefusalError, Site

ROWS = 100
# Nearly every row names several types in these, so a search for a type would find them all.
UNSEARCHED = ("candidates", "most_probable", "diagnosis_probability")


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/work-list")
    def work_list(
        request: Request,
        q: Annotated[str, Query(max_length=200)] = "",
        diagnosis: str = "",
        unit: str = "",
        page: Annotated[int, Query(ge=1, le=10**6)] = 1,
    ) -> Response:
        run, queue = newest_queue(site.workspace, site.champion_id()) or (None, None)
        if not (run and queue and queue.files):
            raise RefusalError(404, "web-no-list")
        table = scan(run.folder / f"{WORK_LIST}.csv")
        names = table.collect_schema().names()
        chosen = {"diagnosis": diagnosis, UNIT: unit}
        options = {name: _values(table, name) for name in chosen if name in names}
        table = table.filter(
            True,
            *(pl.col(name) == chosen[name] for name in options if chosen[name]),
            *(_any_has(names, word) for word in q.split()[:10]),
        )
        asked = {"q": q, "diagnosis": diagnosis, "unit": unit}
        return site.page(
            request,
            "work-list.html",
            run=run,
            queue=queue,
            found=table.select(pl.len()).collect().item(),
            first=(page - 1) * ROWS,
            page=page,
            asked=asked,
            link=lambda number: "?" + urlencode(asked | {"page": number}),
            options=options,
            **shown(table.reverse().slice((page - 1) * ROWS, ROWS), run.settings.columns),
        )

    return router


def scan(path: Path) -> pl.LazyFrame:
    return pl.scan_csv(path, infer_schema=False, glob=False)


def shown(table: pl.LazyFrame, columns: Columns) -> dict[str, Any]:
    """What rows.html needs."""
    rows = pl.DataFrame([unwrap(column) for column in table.collect()])
    kinds = kinds_of(rows.columns, columns)
    kept, text = (
        [f"export_{name}" if f"export_{name}" in rows else name for name in names]
        for names in (kinds.kept, kinds.text)
    )
    return {"rows": rows.to_dicts(), "place": list(dict.fromkeys([*kept, UNIT])), "text": text}


def _values(table: pl.LazyFrame, name: str) -> list[str]:
    return table.select(pl.col(name).drop_nulls().unique().sort()).collect()[name].to_list()


def _any_has(names: list[str], word: str) -> pl.Expr:
    searched = [n for n in names if n not in UNSEARCHED and not n.startswith(PROBABILITY)]
    text = pl.concat_str(searched, separator=" ", ignore_nulls=True)
    return text.str.to_lowercase().str.contains(word.lower(), literal=True)
