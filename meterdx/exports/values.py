"""Category values: one spelling for each, however a database or spreadsheet wrote it."""

import functools
import re
from collections.abc import Callable
from typing import cast

import polars as pl

# What databases and spreadsheets write for an empty cell. "None" and "unknown" can be real values.
BLANK = (
    r"(?i)^(?:|-+|/|null|\(null\)|\[null\]|\\N|n/?a|<na>|nan|nat"
    r"|#[\pL/0¡¿]+[!?]|#n/?[adv]|#getting_data)$"
)
INVISIBLE = r"[\u200b\u200e\u200f\u2060\ufeff\u00ad\x1a]"
# A spreadsheet runs a cell that starts so. An apostrophe in front stops that.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
# Text that no cleaning would change.
ORDINARY = re.compile(
    r"(?!(?i:null|n/?a|na[nt])$|[0-9]+[.,]0+$)[0-9A-Za-z一-龥][!-~一-龥]*(?: [!-~一-龥]+)*"
)
UNWRAPPED = re.compile("[^'=].*", re.DOTALL)
# On so few values a call to Polars, at 0.1 ms and more, costs more than looking at each.
FEW = 64


def all_match(values: pl.Series, pattern: re.Pattern[str]) -> bool:
    """True only for a few values, each of them null or of this form."""
    return len(values) <= FEW and all(v is None or pattern.fullmatch(v) for v in values.to_list())


def on_distinct(values: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply `change` once to each distinct value, given in order of first appearance."""
    if len(values) == values.count() == 1:
        return change(values).alias(values.name)
    distinct = values.unique(maintain_order=True).drop_nulls()
    changed = change(distinct)
    if changed.dtype == values.dtype and changed.equals(distinct):
        return values
    return changed.gather(codes(values, distinct)).alias(values.name)


def codes(values: pl.Series, distinct: pl.Series) -> pl.Series:
    """Each value's position in `distinct`."""
    return values.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32)


def unwrap(values: pl.Series) -> pl.Series:
    """Take off what was added to protect a cell from a spreadsheet: `="007"` and `'=text`."""
    if all_match(values, UNWRAPPED) or not values.str.contains("^['=]").any():
        return values
    return values.str.replace(r'^="(.*)"$', "$1").str.replace(f"^'({FORMULA})", "$1")


def plain(values: pl.Series) -> pl.Series:
    """Ordinary characters and single spaces; null if blank."""
    if all_match(values, ORDINARY):
        return values
    return _trim(_bare(values).str.normalize("NFKC"))


def spelled(values: pl.Series) -> pl.Series:
    """A category as people should see it: as written, less what a program or keyboard added."""
    if all_match(values, ORDINARY):
        return values
    text = _bare(values).str.replace("^'([0-9]+)$", "$1")
    wide = text.str.contains("[０-９Ａ-Ｚａ-ｚ]").fill_null(False)
    text = _trim(text.str.normalize("NFKC").zip_with(wide, text.str.normalize("NFC")))
    text = text.set(plain(text).is_null(), None)
    if text.str.contains(r"^[0-9]+[.,][0-9]*[1-9]").any():
        return text
    # Whole numbers that passed through a float.
    return text.str.replace(r"^([0-9]+)(?:[.,]0{1,2}|\.0+)$", "$1")


def _bare(values: pl.Series) -> pl.Series:
    return unwrap(values).str.replace(r"^'+([=+\-@])", "$1").str.replace_all(INVISIBLE, "")


def _trim(text: pl.Series) -> pl.Series:
    text = text.str.replace_all(r"\s+", " ").str.strip_chars()
    return text.set(text.str.contains(BLANK).fill_null(False), None)


def quotable(cell: str | None) -> bool:
    """Whether a message may quote a cell. Messages travel, and words may be someone's address."""
    return bool(re.fullmatch(r"(?!.*\d{9})[\d\s/.,:;%?'T年月日+-]{1,40}", cell or ""))


def read_text(values: pl.Series) -> pl.Series:
    """Free text as written, but for its line ends and the space around it; null if blank."""
    if all_match(values, ORDINARY):
        return values
    text = unwrap(values).str.strip_chars().str.replace_all("\r\n", "\n", literal=True)
    return text.set(text.str.contains(BLANK).fill_null(False), None)


def verbatim(values: pl.Series) -> pl.Series:
    return unwrap(values).replace("", None)


def tidy(values: pl.Series) -> pl.Series:
    """As `plain`, and `00588` or `588.0` is `588`."""
    return plain(values).str.replace(r"^'?0*([0-9]+)(?:[.,]0{1,2}|\.0+)?$", "$1")


def fold(values: pl.Series) -> pl.Series:
    """The key on which category values match: tidied, and without letter case."""
    if len(values) == 1:
        return pl.Series(values.name, [_fold_one(values.cast(pl.String)[0])], pl.String)
    return on_distinct(values.cast(pl.String), lambda distinct: _caseless(tidy(distinct)))


@functools.lru_cache(4096)
def _fold_one(value: str | None) -> str | None:
    return cast(str | None, _caseless(tidy(pl.Series([value], dtype=pl.String))).item())


def _caseless(values: pl.Series) -> pl.Series:
    # By way of upper case, so that "Straße" meets "STRASSE".
    return values.str.to_uppercase().str.to_lowercase()


def unify(values: pl.Series, known: pl.Series | None = None) -> pl.Series:
    """Spell values that fold alike as `known` does or else as it first appears."""

    def respell(distinct: pl.Series) -> pl.Series:
        spellings = spelled(distinct)
        if known is not None:
            spellings = pl.concat([known.unique(maintain_order=True), spellings])
        if len(spellings) <= 1:
            return spellings
        frame = pl.DataFrame({"spelling": spellings, "key": _caseless(tidy(spellings))})
        if frame["key"].n_unique() == frame.height:
            return spellings.tail(len(distinct))
        return frame.select(pl.first("spelling").over("key")).to_series().tail(len(distinct))

    return on_distinct(values, respell)
