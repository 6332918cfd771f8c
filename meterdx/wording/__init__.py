"""The one place where notices are put into words.

Each module here that has `SENTENCES` adds them, by the code of their notice.
"""

import functools
import importlib
import pkgutil
from collections.abc import Iterator
from typing import Any

from meterdx.wording.catalogue import ENGLISH, translations, translator
from meterdx.wording.columns import column_title
from meterdx.wording.notice import N_, NN_, Notice, notice

__all__ = ["NN_", "N_", "Notice", "column_title", "notice", "translations", "translator", "words"]

Sentence = str | tuple[str, str]


def topics() -> Iterator[dict[str, Sentence]]:
    for module in pkgutil.iter_modules(__path__):
        yield getattr(importlib.import_module(f"{__name__}.{module.name}"), "SENTENCES", {})


@functools.cache
def _sentences() -> dict[str, Sentence]:
    return {code: sentence for topic in topics() for code, sentence in topic.items()}


def words(said: Notice, language: str = ENGLISH) -> str:
    catalogue = translations(language)

    def spell(value: Any) -> Any:
        if isinstance(value, dict):  # a notice within a notice, as JSON gives it back
            value = Notice(**value)
        if isinstance(value, Notice):
            return words(value, language)
        if isinstance(value, list | tuple):
            comma = catalogue.pgettext("between the items of a list", ", ")
            return comma.join(str(spell(each)) for each in value)
        return value

    sentence = _sentences()[said.code]
    if isinstance(sentence, tuple):
        form = catalogue.ngettext(*sentence, said.arguments["count"])
    else:
        form = catalogue.gettext(sentence)
    return form.format(**{name: spell(value) for name, value in said.arguments.items()})
