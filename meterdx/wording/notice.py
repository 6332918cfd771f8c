"""Something to tell people, kept as data until it is shown."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Notice:
    """`code` names a sentence. An argument is a number, a text, a notice, or a list of them."""

    code: str
    arguments: dict[str, Any] = field(default_factory=dict)


def notice(code: str, /, **arguments: Any) -> Notice:
    return Notice(code, arguments)


def N_(sentence: str) -> str:
    """Marks a sentence for the message catalogue, under the name that Babel looks for."""
    return sentence


def NN_(singular: str, plural: str) -> tuple[str, str]:
    """Marks a sentence whose form depends on its argument `count`."""
    return singular, plural
