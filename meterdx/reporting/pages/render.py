"""Fills a template in a language. Users' text is escaped, and a page needs no other file."""

import functools
import html
import re
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from meterdx.system.storage import replacing
from meterdx.wording import Notice, column_title, translations, words

PAGES = "meterdx.reporting.pages"
NO_FIGURE = "–"


@functools.cache
def environment(language: str, package: str = PAGES) -> Environment:
    """The templates of `package` can extend and import those here."""
    made = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(PAGES)]),
        extensions=["jinja2.ext.i18n", "jinja2.ext.do"],
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
    )
    made.policies["ext.i18n.trimmed"] = True
    made.install_gettext_translations(translations(language), newstyle=True)  # type: ignore[attr-defined]
    made.globals |= {"language": language, "plotly": _plotly}
    made.filters |= {
        "count": functools.partial(_number, places=0),
        "places": _number,
        "percent": _percent,
        "words": lambda said: _with_commands(said, language),
        # For a sentence that was stored in English, and is marked where it is made.
        "translated": translations(language).gettext,
        "column": lambda name: words(column_title(name), language),
    }
    return made


def write_page(path: Path, template: str, language: str = "en", /, **values: Any) -> None:
    page = environment(language).get_template(template).render(**values)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _number(number: float | None, places: int = 3) -> str:
    return NO_FIGURE if number is None else f"{number:,.{places}f}"


def _percent(share: float | None, places: int = 0) -> str:
    return NO_FIGURE if share is None else f"{share:.{places}%}"


def _with_commands(said: Notice, language: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", html.escape(words(said, language))))


def _plotly() -> Markup:
    from plotly.offline import get_plotlyjs

    return Markup(get_plotlyjs())
