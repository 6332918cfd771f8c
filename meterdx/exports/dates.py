"""Dates in the spellings that people and databases use, never guessing day from month."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import polars as pl

from meterdx.exports.values import all_match, codes, plain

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
NO_DATE = r"^(?:none|unknown|未知|无|\?[?/.-]*|[01]|[0/.-]+|1900\D0?1\D0+|(?:0001|1753)\D0?1\D0?1)$"
STAND_INS = [date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1), date(9999, 12, 31)]
# Enough to tell a date from a name or a remark, but not to read it.
DATE_LIKE = (
    r"^\W?(?:\d{1,4}[-/.年]\d\d?[-/.月]\d|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d"
    r"|[A-Za-z]{3,9} \d\d?,? \d{4}|(?:19|20)\d{6}\b|[34]\d{4}\b)"
)
ISO = re.compile(
    r"(?:19[1-9]|20\d)\d-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?",
    re.ASCII,
)
ORDERS = ("day-first", "month-first", "year-first")


def latest_today() -> date:
    """Today where the day begins first: the export may come from a time zone ahead of ours."""
    return (datetime.now(UTC) + timedelta(hours=14)).date()


@dataclass(frozen=True)
class DateColumn:
    """A column's distinct spellings, each read in every order that it allows."""

    header: str
    readings: pl.DataFrame
    codes: pl.Series
    minutes: pl.Series

    @property
    def shape(self) -> str:
        """How the first date that could be misread is laid out, such as "9/9/9999"."""
        first = next(iter(self.readings["text"].filter(self.readings["depends"]).head(1)), "")
        return re.sub(r"\d+", lambda digits: "9999" if len(digits[0]) == 4 else "9", first)

    def read(self, order: str) -> tuple[pl.Series, pl.Series]:
        """Each row's date, and whether its cell is blank."""
        blank = self.readings["blank"].gather(self.codes).fill_null(True)
        return self.readings[order].gather(self.codes), blank


def read_dates(values: pl.Series, header: str, today: date, *, rough: bool = False) -> DateColumn:
    """With `rough`, a year or a month alone stands for its first day."""
    if all_match(values, ISO):
        return _read_iso(values, header)
    values, minutes = _split_at_space(values)
    distinct = values.unique(maintain_order=True).drop_nulls()
    days = _split_clock(distinct)
    spellings = days["day"].unique(maintain_order=True).drop_nulls()
    readings = _read_days(spellings, today, rough).select(
        pl.all().gather(codes(days["day"], spellings))
    )
    readings = readings.with_columns(distinct.alias("written"), pl.col("depends").fill_null(False))
    positions = codes(values, distinct)
    unsplit = readings["minute"].fill_null(days["minute"]).gather(positions)
    minutes = unsplit if minutes is None else minutes.fill_null(unsplit)
    if not minutes.max():
        # Midnight throughout is how databases and spreadsheets write dates that have no time.
        minutes = minutes.clear(len(minutes))
    return DateColumn(header, readings, positions, minutes)


def _read_iso(values: pl.Series, header: str) -> DateColumn:
    """A program that asks about one ticket waits for this: the general way takes 20 ms."""
    texts = values.to_list()
    written = values.unique(maintain_order=True).drop_nulls()
    days = pl.Series([text[:10] for text in written.to_list()], dtype=pl.String)
    no = pl.Series([False] * len(written), dtype=pl.Boolean)
    readings = pl.DataFrame(
        dict.fromkeys(ORDERS, days.str.to_date("%Y-%m-%d", strict=False))
        | {"text": days, "depends": no, "blank": no, "written": written}
    )
    positions = list(map({text: at for at, text in enumerate(written.to_list())}.get, texts))
    clocks = [int(t[11:13]) * 60 + int(t[14:16]) if t and t[10:] else None for t in texts]
    minutes = pl.Series(clocks if any(clocks) else [None] * len(clocks), dtype=pl.Int32)
    return DateColumn(header, readings, pl.Series(positions, dtype=pl.UInt32), minutes)


def _split_at_space(values: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Timestamps nearly all differ, but their dates and their times of day are few."""
    timed = values.head(1000).str.extract(r"^[0-9/.-]+([ T]).*:").drop_nulls()
    if timed.is_empty():
        return values, None
    days, clocks = values.str.splitn(timed[0], 2).struct.unnest()
    distinct = clocks.unique().drop_nulls()
    read = _split_clock(distinct)
    whole = days.filter(clocks.is_not_null()).unique().str.contains(r"^\d+[-/.]\d+[-/.]\d+$")
    if not (whole.all() and (read["day"] == "").all()):
        return values, None
    return days, read["minute"].gather(codes(clocks, distinct))


def _split_clock(values: pl.Series) -> pl.DataFrame:
    text = plain(values).str.to_lowercase().str.strip_prefix("'")
    # Oracle writes 02.19.48.000000 PM.
    text = text.str.replace(r"(\d[ t-]\d\d?)\.(\d\d)\.(\d\d(?:\.\d+)?(?: ?\D+)?)$", "$1:$2:$3")
    clock = text.str.extract_groups(CLOCK).struct.unnest()
    half = pl.coalesce("before", "after")
    hour, minute = (pl.col(name).cast(pl.Int32, strict=False) for name in ("hour", "minute"))
    hour = (
        pl.when(half.is_null())
        .then(hour)
        .when(half.str.contains("^[p下中晚]"))
        .then(hour % 12 + 12)
        .otherwise(hour % 12)
    )
    return clock.select(day=text.str.replace(CLOCK, "${day}${year}"), minute=hour * 60 + minute)


def _without_words(spellings: pl.Series) -> pl.Series:
    """Drop weekdays and ordinals, and write April as `m4`."""
    if spellings.str.contains(r"^[0-9][0-9/.-]*$").all():
        return spellings
    text = spellings.str.replace_all(WEEKDAY, "").str.strip_chars(" ,")
    text = text.str.replace_all(r"(\d)(?:st|nd|rd|th)\b(?: of)?", "$1")
    text = text.str.replace_all("[‐-―−]", "-").str.replace(r"(?:z|[+-]\d\d:\d\d)$", "")
    for number, name in reversed(list(enumerate(CHINESE_MONTHS.split()))):
        text = text.str.replace(f"{name}月", f"{number + 1}月", literal=True)
    text = text.str.replace(r"^(\d\d?)-(\d\d?)月 ?-(\d+)$", "$1 m$2 $3")
    for number, name in enumerate(MONTHS.split()):
        text = text.str.replace(f"{name}[a-z]*", f" m{number + 1} ")
    return text.str.strip_chars()


def _read_days(spellings: pl.Series, today: date, rough: bool) -> pl.DataFrame:
    text = _without_words(spellings)
    if rough:
        text = text.str.replace(r"^((?:18|19|20)\d\d)(?:年|\.0)?$", "$1-1")
        text = text.str.replace(r"^(\d{4})[-/.年](\d\d?)月?$", "$1-$2-1")
        text = text.str.replace(r"^((?:19|20)\d\d)(0[1-9]|1[0-2])(?:\.0)?$", "$1-$2-1")
        text = text.str.replace(r"^(\d{4})[-/. ]+m(\d\d?)$", "$1-$2-1")
        text = text.str.replace(r"^(\d\d?)[-/.](\d{4})$", "$2-$1-1")
        text = text.str.replace(r"^(m\d\d?)[-/., ']+(\d\d|\d{4})$", "1 $1 $2")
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
    stand_in = pl.coalesce(settled, by_month).is_in(STAND_INS).fill_null(False)
    blank = pl.col("text").str.contains(NO_DATE) | stand_in
    clock = pl.col("clock").cast(pl.Int32, strict=False)
    by_year = pl.when(by_year <= today, c.str.len_bytes() == 2).then(by_year)
    # 24-Apr-17 is day-first, as Oracle writes it, unless the order is known to be year-first.
    named = b.str.starts_with("m") & a.str.contains(r"^\d\d$") & c.str.contains(r"^\d\d$")
    varies = (depends, depends, depends | named)
    return frame.select(
        *(
            pl.when(blank).then(None).when(where).then(reading).otherwise(settled).alias(order)
            for order, where, reading in zip(
                ORDERS, varies, (by_day, by_month, by_year), strict=True
            )
        ),
        "text",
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
