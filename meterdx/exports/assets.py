"""Asset numbers: kept exactly as written, and trusted as an identity only when undamaged."""

import re

import polars as pl

from meterdx.exports.values import BLANK, ORDINARY, all_match, plain, unwrap

# A spreadsheet keeps 15 digits. It shows the loss as an exponent, a ".0" or a tail of zeros.
DAMAGED = r"(?i)^(?:\d(?:[.,]\d+)?e\+\d+|\d[.,]\d+e\d+|\d{16,}\.0+|[1-9]\d{14}0{4,})$"
PLACEHOLDER = r"^(?:0+|\?+|#+|none|unknown|未知|无)$"
# Letters, digits and dashes that cannot be damaged or a placeholder.
SOUND = re.compile(r"(?![1-9]\d{14}0{4,}$)(?=.*[1-9])[0-9A-Za-z-]+")


def read_assets(values: pl.Series) -> pl.Series:
    if all_match(values, ORDINARY) or (_start_with_digits(values) and not _end_with_space(values)):
        return values
    text = unwrap(values).str.strip_chars()
    return text.set(text.str.contains(BLANK).fill_null(False), None)


def _start_with_digits(values: pl.Series) -> bool:
    return str(values.min()) >= "0" and str(values.max()) < ":"


def _end_with_space(values: pl.Series) -> bool:
    return values.str.strip_chars_end().str.len_bytes().sum() < values.str.len_bytes().sum()


def identity(assets: pl.Series) -> pl.Series:
    """What two spellings of one asset number share; null for a blank or damaged one."""
    if all_match(assets, SOUND):
        keys = [text and text.lower().lstrip("0") for text in assets.to_list()]
        return pl.Series(assets.name, keys, pl.String)
    digits = assets.str.contains("^[0-9]+$").all()
    text = assets if digits else plain(assets).str.to_lowercase()
    unusable = text.str.contains(DAMAGED) | text.str.contains(PLACEHOLDER)
    if not digits:
        grouped = text.str.contains(r"^[0-9]{1,3}(?:[,. ][0-9]{3})+$").fill_null(False)
        text = text.str.replace_all("[,. ]", "").zip_with(grouped, text)
        text = text.str.replace(r"^'?([0-9]+)(?:\.0+)?$", "$1")
    key = text.str.strip_chars_start("0")
    return key.set(unusable.fill_null(False), None)
