"""The one place where notices are put into words."""

from typing import Any

from meterdx.wording import findings, fleet, history, models, operations, releases
from meterdx.wording.notice import Notice, notice

__all__ = ["Notice", "notice", "words"]

SENTENCES: dict[str, str] = {
    code: sentence
    for topic in (findings, fleet, history, models, operations, releases)
    for code, sentence in topic.SENTENCES.items()
}


def words(said: Notice, language: str = "en") -> str:
    def spell(value: Any) -> Any:
        if isinstance(value, dict):  # a notice within a notice, as JSON gives it back
            value = Notice(**value)
        if isinstance(value, Notice):
            return words(value, language)
        if isinstance(value, list | tuple):
            return ", ".join(str(spell(each)) for each in value)
        return value

    return SENTENCES[said.code].format(**{k: spell(v) for k, v in said.arguments.items()})
