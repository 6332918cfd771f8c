"""Fills a template. Users' text is escaped, and the page carries its own charting library."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from meterdx.system.storage import replacing


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader("meterdx.reporting.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count"] = "{:,.0f}".format
    environment.filters["percent"] = lambda share: "–" if share is None else f"{share:.0%}"
    environment.filters["places"] = lambda n, places=3: "–" if n is None else f"{n:,.{places}f}"
    page = environment.get_template(template).render(plotly=get_plotlyjs(), **values)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
