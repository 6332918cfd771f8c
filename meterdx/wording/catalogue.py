"""The translations, read from the package's .po files, so that nothing has to be compiled."""

import functools
import io
from collections.abc import Callable
from gettext import GNUTranslations, NullTranslations
from pathlib import Path

ENGLISH = "en"


def catalogue_path(language: str) -> Path:
    return Path(__file__).parent / "locale" / language / "LC_MESSAGES" / "messages.po"


@functools.cache
def translations(language: str) -> NullTranslations:
    if language == ENGLISH:
        return NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with catalogue_path(language).open("rb") as file:
        write_mo(compiled, read_po(file))
    compiled.seek(0)
    return GNUTranslations(compiled)


def translator(language: str) -> Callable[[str], str]:
    """Call it `_`, the name by which Babel finds the sentences that it is given."""
    return translations(language).gettext
