"""Dates in the spellings that people and databases use, never guessing day from month."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.values import codes, plain

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
CHINESE_MONTHS = "一 二 三 四 五 六 七 八 九 十 十一 十二"
CLOCK = (
    r"(?:^|[ t_,]+|:|(?<day>日))(?<before>上午|下午|凌晨|早上|中午|晚上)? ?"
    r"(?<hour>\d{1,2})[:时](?<minute>\d{1,2})(?:[:分]\d{1,2}(?:[.,:]\d+)?秒?|分)?"
    r" ?(?<after>[ap]\.?m\.?|上午|下午)?(?: ?(?:z|utc|gmt|[ecmp][sd]t|ces?t|bst))?"
    r"(?: ?[+-]\d{1,2}(?::?\d\d)?)?(?<year> \d{4})?$"
)
WEEKDAY = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?|\(?(?:星期|周)[一二三四五六日天]\)?"
# Stand-ins that databases write for "no date".
NO_DATE = r"^(?:none|unknown|未知|无|0|0+[-/.]0+[-/.]0+|1900\D0?1\D0?[01]|1899\D12\D3[01]|"
NO_DATE += r"0001\D0?1\D0?1|1753\D0?1\D0?1|9999\D12\D31|0?1\D0?[01]\D1900)$"
ORDERS = ("day-first", "month-first", "year-first")
# One odd value among this many is a slip; more are a second convention.
SLIP = 10


def latest_today() -> date:
    """Today where the day begins first: the export may come from a time zone ahead of ours."""
    return (datetime.now(UTC) + timedelta(hours=14)).date()


@dataclass(frozen=True)
class DateColumn:
    """A column's distinct spellings, each read in every order that it allows."""

    header: str
    readings: pl.DataFrame
    codes: pl.Series

    def evidence(self) -> dict[str, int]:
        """How many of the spellings that depend on the order each order can read."""
        open_ = self.readings.filter("depends")
        return {order: open_[order].count() for order in ORDERS}

    def read(self, order: str) -> pl.DataFrame:
        """`date`, `minute` of the day (null if none is given) and whether the cell is `blank`."""
        found = self.readings.select(pl.col(order).alias("date"), "minute", "blank")
        return found.select(pl.all().gather(self.codes)).with_columns(
            pl.col("blank").fill_null(True)
        )


def read_dates(values: pl.Series, header: str, today: date, *, rough: bool = False) -> DateColumn:
    """With `rough`, a year or a month alone stands for its first day."""
    distinct = values.unique(maintain_order=True).drop_nulls()
    days = _split_clock(distinct)
    spellings = days["day"].unique(maintain_order=True).drop_nulls()
    readings = _read_days(spellings, today, rough).select(
        pl.all().gather(codes(days["day"], spellings))
    )
    readings = readings.with_columns(
        distinct.alias("written"),
        pl.col("blank").fill_null(True),
        pl.col("depends").fill_null(False),
        minute=pl.col("minute").fill_null(days["minute"]).replace(0, None),
    )
    return DateColumn(header, readings, codes(values, distinct))


def _split_clock(values: pl.Series) -> pl.DataFrame:
    text = plain(values).str.to_lowercase().str.strip_prefix("'")
    # Oracle writes 02.19.48.000000 PM.
    text = text.str.replace(r"(\d[ t-]\d\d?)\.(\d\d)\.(\d\d(?:\.\d+)?(?: ?\D+)?)$", "$1:$2:$3")
    clock = text.str.extract_groups(CLOCK).struct.unnest()
    half = pl.coalesce("before", "after")
    hour, minute = pl.col("hour").cast(pl.Int32), pl.col("minute").cast(pl.Int32)
    hour = (
        pl.when(half.is_null())
        .then(hour)
        .when(half.str.contains("^[p下中晚]"))
        .then(hour % 12 + 12)
        .otherwise(hour % 12)
    )
    return clock.select(day=text.str.replace(CLOCK, "${day}${year}"), minute=hour * 60 + minute)


def _read_days(spellings: pl.Series, today: date, rough: bool) -> pl.DataFrame:
    text = spellings.str.replace_all(WEEKDAY, "").str.strip_chars(" ,")
    text = text.str.replace_all(r"(\d)(?:st|nd|rd|th)\b(?: of)?", "$1")
    text = text.str.replace_all("[‐-―−]", "-").str.replace(r"(?:z|[+-]\d\d:\d\d)$", "")
    for number, name in reversed(list(enumerate(CHINESE_MONTHS.split()))):
        text = text.str.replace(f"{name}月", f"{number + 1}月", literal=True)
    text = text.str.replace(r"^(\d\d?)-(\d\d?)月 ?-(\d+)$", "$1 m$2 $3")
    for number, name in enumerate(MONTHS.split()):
        text = text.str.replace(f"{name}[a-z]*", f" m{number + 1} ")
    text = text.str.strip_chars()
    if rough:
        text = text.str.replace(r"^((?:18|19|20)\d\d)(?:年|\.0)?$", "$1-1")
        text = text.str.replace(r"^(\d{4})[-/.年](\d\d?)月?$", "$1-$2-1")
    text = text.str.replace(
        r"^((?:18|19|20)\d\d)(\d\d)(\d\d)(?:\.0+|[ t]?(\d\d)(\d\d)(?:\d\d)?)?$", "$1-$2-$3@$4$5"
    )
    gap = r"[-/., 年月]+"
    parts = text.str.extract_groups(
        rf"^(?<a>m?\d{{1,4}}){gap}(?<b>m?\d{{1,2}}){gap}(?<c>\d{{1,4}})[日号.]?(?:@(?<clock>\d*))?$"
    ).struct.unnest()
    frame = parts.with_columns(text=text)
    a, b, c = (pl.col(name) for name in "abc")
    by_day, by_month, by_year = _date(c, b, a, today), _date(c, a, b, today), _date(a, b, c, today)
    counted = _counted(pl.col("text"))
    year_leads = a.str.contains(r"^\d{4}$") | pl.col("text").str.contains("年")
    depends = ~(year_leads | a.str.starts_with("m") | b.str.starts_with("m"))
    settled = pl.coalesce(
        pl.when(year_leads)
        .then(by_year)
        .when(a.str.starts_with("m"))
        .then(by_month)
        .otherwise(by_day),
        counted.dt.date(),
    )
    blank = pl.col("text").str.contains(NO_DATE)
    clock = pl.col("clock").cast(pl.Int32, strict=False)
    by_year = pl.when(by_year <= today, c.str.len_bytes() == 2).then(by_year)
    return frame.select(
        *(
            pl.when(blank).then(None).when(depends).then(reading).otherwise(settled).alias(order)
            for order, reading in zip(ORDERS, (by_day, by_month, by_year), strict=True)
        ),
        depends=depends & ~blank,
        blank=blank,
        minute=pl.coalesce(
            clock // 100 * 60 + clock % 100,
            counted.dt.hour().cast(pl.Int32) * 60 + counted.dt.minute(),
        ),
    )


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr, today: date) -> pl.Expr:
    number = year.cast(pl.Int32, strict=False)
    century = pl.when(number <= today.year % 100 + 10).then(2000).otherwise(1900)
    full = (
        pl.when(year.str.len_bytes() == 2).then(number + century).when(number >= 1800).then(number)
    )
    text = pl.concat_str(full, month.str.strip_prefix("m"), day, separator="-")
    return text.str.to_date("%Y-%m-%d", strict=False)


def _counted(text: pl.Expr) -> pl.Expr:
    """Excel's days since 1900 and Unix time, in the ranges where they can be nothing else."""
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = (
        pl.when(text.str.contains(r"^[1-6]\d{4}(?:[.,]\d+)?$"))
        .then(((number - 25569) * 86400).round())
        .when(text.str.contains(r"^1\d{9}(?:\.\d+)?$"))
        .then(number)
        .when(text.str.contains(r"^1\d{12}$"))
        .then(number / 1000)
    )
    return (seconds.cast(pl.Int64) * 1000).cast(pl.Datetime("ms"))


def choose_order(column: DateColumn, others: list[DateColumn], setting: str | None) -> str:
    """The order that the column shows, else the one that the others show, else the setting's."""
    possible = _possible(column)
    if setting and setting not in possible:
        evidence = column.evidence()
        if len(possible) == 1 and evidence[possible[0]] - evidence[setting] > 2:
            return possible[0]
        if possible:
            raise InputError(
                f"reading.date_order is {setting}, but column '{column.header}' has "
                f"'{_example(column, possible[0], setting)}', which is {possible[0]}."
            )
    if not possible:
        if setting:
            return setting
        raise InputError(
            f"column '{column.header}' mixes day-first dates such as "
            f"'{_example(column, ORDERS[0], ORDERS[1])}' with month-first ones such as "
            f"'{_example(column, ORDERS[1], ORDERS[0])}'. Export it again in one order, or set "
            "reading.date_order to take the dates of one kind."
        )
    for other in others:
        possible = [order for order in possible if order in _possible(other)] or possible
    first = column.readings[possible[0]]
    rival = next((order for order in possible if not column.readings[order].equals(first)), None)
    if rival is None:
        return possible[0]
    if setting:
        return setting if setting in possible else possible[0]
    choices = " or ".join(f'"{order}"' for order in possible)
    raise InputError(
        f"the dates in column '{column.header}', such as "
        f"'{_example(column, possible[0], rival)}', could be read either way round. "
        f"Set reading.date_order to {choices}."
    )


def _possible(column: DateColumn) -> list[str]:
    """The orders that no more than a slip speaks against. None if the column mixes two."""
    readings = column.readings.filter("depends")

    def only(order: str, other: str) -> int:
        return int((readings[order].is_not_null() & readings[other].is_null()).sum())

    return [
        order
        for order in ORDERS
        if all(only(other, order) * SLIP <= only(order, other) for other in ORDERS)
    ]


def _example(column: DateColumn, order: str, other: str) -> str:
    differs = pl.col(order).is_not_null() & pl.col(order).ne_missing(pl.col(other))
    return str(next(iter(column.readings.filter(differs)["written"]), ""))
