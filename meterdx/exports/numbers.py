"""Numeric features, with a decimal point or a decimal comma."""

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.values import on_distinct, plain


def read_numbers(
    values: pl.Series, header: str, separator: str | None, decimal: str | None
) -> pl.Series:
    """Null where a cell is blank, not a number or not finite."""

    def parse(distinct: pl.Series) -> pl.Series:
        text, point, comma = _readings(distinct)
        unclear = text.filter(point != comma)
        if unclear.is_empty():
            return point.fill_null(comma)
        marks = _marks(point, comma)
        if len(marks) == 1:
            return point if marks == ["point"] else comma
        if decimal:
            return point.fill_null(comma) if decimal == "point" else comma.fill_null(point)
        # Semicolons are the mark of a locale in which 1.234 is over a thousand.
        if not marks and separator != ";" and not unclear.str.contains(",").any():
            return point
        raise InputError(
            f"in column '{header}', '{unclear[0]}' could have a decimal mark or a thousands "
            'mark. Set reading.decimal to "point" or "comma".'
        )

    return on_distinct(values, parse)


def shown_decimal(values: pl.Series) -> str | None:
    """The decimal mark, if some values can have only that one and none only the other."""
    marks = _marks(*_readings(values.filter(values.str.contains("[.,．，]")).unique())[1:])
    return marks[0] if len(marks) == 1 else None


def _readings(values: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    text = plain(values).str.replace("−", "-").str.replace_all(r"(\d)[ '’](\d{3})", "$1$2")
    text = text.str.replace_all(r"(\d)[ '’](\d{3})", "$1$2")
    # SAP puts the minus last, and accountants write brackets.
    text = text.str.replace(r"^(?:([\d.,]+) ?-|\(([\d.,]+)\))$", "-${1}${2}")
    return text, _parse(text, ".", ","), _parse(text, ",", ".")


def _marks(point: pl.Series, comma: pl.Series) -> list[str]:
    rivals = {"point": (point, comma), "comma": (comma, point)}
    return [
        mark for mark, (own, other) in rivals.items() if (own.is_not_null() & other.is_null()).any()
    ]


def _parse(text: pl.Series, mark: str, grouping: str) -> pl.Series:
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}})"
    valid = text.str.contains(rf"^[+-]?{whole}(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?$")
    digits = text.str.replace_all(grouping, "", literal=True).str.replace(mark, ".", literal=True)
    numbers = digits.cast(pl.Float64, strict=False)
    return numbers.set(~(valid & numbers.is_finite()).fill_null(False), None)
