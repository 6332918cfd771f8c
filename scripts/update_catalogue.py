"""Brings the Chinese catalogue up to date with the marked sentences, and lists what it lacks."""

from pathlib import Path

from babel.messages.catalog import Catalog, Message
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po, write_po

import meterdx
from meterdx.wording.catalogue import catalogue_path

PATH = catalogue_path("zh")
TEMPLATES = "**.html"
JINJA = {
    "extensions": "jinja2.ext.do",
    "trimmed": "true",
    "newstyle_gettext": "true",
    "silent": "false",
}


def marked() -> Catalog:
    found = Catalog()
    for file, _, sentence, _, context in extract_from_dir(
        Path(meterdx.__file__).parent,
        [("**.py", "python"), (TEMPLATES, "jinja2")],
        {TEMPLATES: JINJA},
        DEFAULT_KEYWORDS | {"NN_": (1, 2)},
    ):
        found.add(sentence, locations=[(file, 0)], context=context)
    return found


def updated() -> Catalog:
    with PATH.open("rb") as file:
        catalogue = read_po(file)
    catalogue.update(marked(), no_fuzzy_matching=True, update_creation_date=False)
    return catalogue


def translation(message: Message) -> str:
    """Chinese has one form for any number."""
    forms = message.string or ""
    return forms if isinstance(forms, str) else forms[0]


def untranslated(catalogue: Catalog) -> list[Message]:
    return [each for each in catalogue if each.id and (each.fuzzy or not translation(each))]


if __name__ == "__main__":
    catalogue = updated()
    with PATH.open("wb") as file:
        write_po(file, catalogue, width=100, ignore_obsolete=True, include_lineno=False)
    for message in untranslated(catalogue):
        print(message.id)
    print(f"{len(untranslated(catalogue))} of {len(catalogue)} are left to translate in {PATH}")
