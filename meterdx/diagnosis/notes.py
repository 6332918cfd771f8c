"""The work list's `note`: what a crew should know before trusting a row."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from meterdx import schema
from meterdx.exports.verdicts import REASON
from meterdx.wording import notice, translator, words

# Stands in a sentence for each row's own value.
GAP = "\0"


@dataclass(frozen=True)
class Note:
    where: pl.Series
    code: str
    column: str = ""
    value: pl.Series | None = None


def about_the_rows(
    records: pl.DataFrame,
    written: pl.DataFrame,
    new_values: dict[str, pl.Series],
    numeric: list[str],
    language: str,
) -> Iterator[Note]:
    if REASON in records and records[REASON].count():
        reasons, translate = records[REASON], translator(language)
        worded = {each: translate(each) for each in reasons.drop_nulls().unique()}
        yield Note(reasons.is_not_null(), "check-row", value=reasons.replace(worded))
    for name, new in new_values.items():
        yield Note(new, "value-new", name, written[name])
    for name in (*numeric, schema.OPERATION_DATE):
        if records[name].has_nulls():
            text = written[name].cast(pl.String).str.strip_chars()
            unread = records[name].is_null() & text.str.contains(r"\d")
            yield Note(unread, "value-unreadable", name, text)


def in_words(notes: list[Note], rows: int, headers: dict[str, str], language: str) -> pl.Series:
    said = []
    for note in (each for each in notes if each.where.any()):
        column = headers.get(note.column, note.column).replace(GAP, "")
        sentence = words(notice(note.code, column=column, value=GAP), language)
        before, gap, after = sentence.partition(GAP)
        parts = (before, note.value, after) if gap else (before,)
        said.append(pl.when(note.where).then(pl.concat_str(map(pl.lit, parts))))
    if not said:
        return pl.Series(dtype=pl.String).clear(rows)
    joined = pl.concat_str(said, separator=" ", ignore_nulls=True)
    return pl.select(joined.replace("", None)).to_series()
