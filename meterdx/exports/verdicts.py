"""Each row's status and reason, and when bad rows condemn the whole export."""

from datetime import date

import polars as pl

from meterdx.errors import InputError
from meterdx.exports import limits
from meterdx.exports.assets import identity
from meterdx.exports.table import RAGGED
from meterdx.exports.values import plain, quotable
from meterdx.schema import ASSET, FAULT_DATE, FAULT_TYPE, LINE, OPERATION_DATE, TICKET
from meterdx.wording import N_

STATUS = "_status"
REASON = "_reason"
STATUSES = ("accepted", "open", "duplicate", "rejected")
NO_FAULT_DATE = "_no_fault_date"
NO_SERVICE_DATE = "_no_service_date"
FUTURE = N_("the fault date is in the future")


def judge(
    rows: pl.DataFrame, compared: pl.DataFrame, today: date, *, by_ticket: bool = False
) -> pl.DataFrame:
    """Add the status and the reason. Rows are duplicates only if `compared` agrees throughout."""
    placed = pl.col(TICKET).is_not_null() if by_ticket and TICKET in rows else pl.lit(False)
    problems = {
        N_("the row has the wrong number of cells"): pl.col(RAGGED),
        N_("the fault date is missing"): pl.col(NO_FAULT_DATE) & ~placed,
        N_("the fault date is unreadable"): pl.col(FAULT_DATE).is_null() & ~pl.col(NO_FAULT_DATE),
        FUTURE: pl.col(FAULT_DATE) > today,
        N_("the fault date is before the service date"): pl.col(FAULT_DATE)
        < pl.col(OPERATION_DATE),
    }
    key = pl.col(ASSET).hash() ^ pl.col(FAULT_DATE).hash()
    found = rows.select(
        problem=pl.coalesce(
            pl.when(problem).then(pl.lit(at, pl.UInt8))
            for at, problem in enumerate(problems.values())
        ),
        distinct=key.n_unique(),
    )
    status = rows[FAULT_TYPE].is_null().cast(pl.UInt8)
    if rows.height and found["distinct"][0] < rows.height:
        suspects = compared.with_row_index("_row").filter(key.is_duplicated())
        # Two meters whose numbers were damaged alike may well agree in all the rest.
        suspects = suspects.filter(identity(suspects[ASSET]).is_not_null())
        repeats = suspects.filter(~pl.struct(pl.exclude("_row")).is_first_distinct())
        status = status.scatter(repeats["_row"], STATUSES.index("duplicate"))
    status = status.set(found["problem"].is_not_null(), STATUSES.index("rejected"))
    return rows.with_columns(
        pl.Series(STATUS, STATUSES).gather(status),
        pl.Series(REASON, list(problems)).gather(found["problem"]),
    )


def refuse_unusable(rows: pl.DataFrame, reasons: dict[str, int], cells: pl.DataFrame) -> None:
    if rows.is_empty():
        raise InputError("it has a header but no rows.")
    if (rejected := sum(reasons.values())) * 2 > rows.height:
        reason, count = next(iter(reasons.items()))
        at = (rows[REASON] == reason).arg_true()[0]
        written = cells[FAULT_DATE][at]
        example = f" (fault date '{written}')" if quotable(written) else ""
        raise InputError(
            f"{rejected:,} of its {rows.height:,} rows are rejected. In {count:,}, {reason}, as on "
            f"line {rows[LINE][at]}{example}."
        )
    kinds = rows.lazy().select(FAULT_TYPE).unique().collect().to_series().count()
    if kinds > limits.MAX_FAULT_TYPES:
        raise InputError(
            f"it has {kinds:,} different fault types, and the limit is {limits.MAX_FAULT_TYPES:,}. "
            "If that column is free text, name the right one in columns.fault_type."
        )


def note_unreadable(
    rows: pl.DataFrame, cells: pl.Series, header: str, *, strict: bool
) -> list[str]:
    """A few unreadable dates or numbers count as unknown. A column of them was misunderstood."""
    name = cells.name
    if rows[name].null_count() == cells.null_count():
        return []
    lost = rows[name].is_null() & cells.is_not_null() & ~rows[RAGGED]
    if name == OPERATION_DATE:
        lost &= ~rows[NO_SERVICE_DATE]
    texts = plain(cells.filter(lost))
    lines = rows[LINE].filter(lost).filter(texts.is_not_null())
    if lines.is_empty():
        return []
    first = texts.drop_nulls()[0]
    example = f"'{first}'" if quotable(first) else "the one"
    note = (
        f"{len(lines):,} of the cells in column '{header}' cannot be read as "
        f"{'dates' if name == OPERATION_DATE else 'numbers'}, such as "
        f"{example} on line {lines[0]}."
    )
    if strict and len(lines) > max(rows[name].count(), 2):
        raise InputError(note)
    return [f"{note} They count as unknown."]
