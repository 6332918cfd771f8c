"""Numeric features, with a decimal point or a decimal comma."""

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.values import on_distinct, plain


def read_numbers(
    values: pl.Series, header: str, separator: str | None, decimal: str | None
) -> pl.Series:
    """Null where a cell is blank, not a number or not finite."""

    def parse(distinct: pl.Series) -> pl.Series:
        text = plain(distinct).str.replace("−", "-").str.replace_all(r"(\d)[ '’](\d{3})", "$1$2")
        text = text.str.replace_all(r"(\d)[ '’](\d{3})", "$1$2")
        point, comma = _parse(text, ".", ","), _parse(text, ",", ".")
        unclear = text.filter(point != comma)
        if unclear.is_empty():
            return point.fill_null(comma)
        says_point = (point.is_not_null() & comma.is_null()).any()
        says_comma = (comma.is_not_null() & point.is_null()).any()
        if says_point != says_comma:
            return point if says_point else comma
        if decimal:
            return point.fill_null(comma) if decimal == "point" else comma.fill_null(point)
        # Semicolons are the mark of a locale in which 1.234 is over a thousand.
        if not says_comma and separator != ";" and not unclear.str.contains(",").any():
            return point
        raise InputError(
            f"in column '{header}', '{unclear[0]}' could have a decimal mark or a thousands "
            'mark. Set reading.decimal to "point" or "comma".'
        )

    return on_distinct(values, parse)


def _parse(text: pl.Series, mark: str, grouping: str) -> pl.Series:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}})"
    valid = text.str.contains(rf"^[+-]?{whole}(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?$")
    digits = text.str.replace_all(grouping, "", literal=True).str.replace(mark, ".", literal=True)
    numbers = digits.cast(pl.Float64, strict=False)
    return numbers.set(~(valid & numbers.is_finite()).fill_null(False), None)
