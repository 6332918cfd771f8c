"""What people call the work list's columns."""

from collections.abc import Mapping

from meterdx import schema
from meterdx.wording import words
from meterdx.wording.catalogue import translator
from meterdx.wording.columns import column_title


def title(name: str, headers: Mapping[str, str], language: str) -> str:
    """A user's own column is called what the export calls it."""
    _ = translator(language)
    ours = {
        "diagnosis": _("diagnosis"),
        "diagnosis_probability": _("probability"),
        "most_probable": _("most probable"),
        "candidates": _("be ready for"),
        "action": _("action"),
        "reasons": _("reasons"),
        "note": _("note"),
    }
    if name in schema.ROLES:
        return words(column_title(name), language)
    return ours.get(name) or headers.get(name, name)
