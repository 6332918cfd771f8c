"""The meters that an alert concerns: those that failed, and their like still in service."""

import re
from collections.abc import Mapping

import polars as pl

from meterdx.register.spelling import respell
from meterdx.schema import ASSET, FAULT_DATE, METERS, OPERATION_DATE, REMOVAL_DATE

# A family may name the quarter in which its meters entered service, such as "2021 Q3".
COMMISSIONED = "commissioned"
FAILED, IN_SERVICE = "failed", "in service"
# In a run's folder and in latest/.
ALERTS = "alerts"


def meters_file(kind: str, rank: int, name: str) -> str:
    """A file name that is safe, whatever the family is called."""
    return "-".join([kind, f"{rank:02}", *re.findall("[0-9A-Za-z]+", name[:50])]) + ".csv"


def commissioning_quarter() -> pl.Expr:
    day = pl.col(OPERATION_DATE).dt
    return pl.format("{} Q{}", day.year(), day.quarter()).alias(COMMISSIONED)


def warranty_end(years: float) -> pl.Expr:
    """The first day that the warranty no longer covers."""
    return pl.col(OPERATION_DATE).dt.offset_by(f"{round(years * 12)}mo").alias("warranty_end")


def within_warranty(years: float) -> pl.Expr:
    """Whether a fault came within the warranty; null where the operation date is unknown."""
    return (pl.col(FAULT_DATE) < warranty_end(years)).alias("within_warranty")


def meters_concerned(
    failed: pl.DataFrame,
    register: pl.DataFrame | None,
    family: Mapping[str, str | None],
    warranty_years: float | None,
) -> pl.DataFrame:
    """`failed`, then the register's meters in service that have the family's values."""
    # An attribute may be called so too, as a country's states are.
    own = {"state": "state (attribute)"}
    failed = failed.rename(own, strict=False)
    parts = [failed.with_columns(pl.lit(1, pl.UInt32).alias(METERS), state=pl.lit(FAILED))]
    if register is not None and {*family} <= {COMMISSIONED, *register.columns}:
        members = _members(register, family).rename(own, strict=False)
        parts.append(members.with_columns(state=pl.lit(IN_SERVICE)))
    parts = [part.with_columns(pl.col(pl.Categorical).cast(pl.String)) for part in parts]
    table = pl.concat(parts, how="diagonal_relaxed")
    if table[METERS].max() == 1:
        table = table.drop(METERS)
    if warranty_years is not None:
        table = table.with_columns(warranty_end(warranty_years), within_warranty(warranty_years))
    return table.select(ASSET, "state", pl.exclude(ASSET, "state", REMOVAL_DATE, "^_.*$"))


def _members(register: pl.DataFrame, family: Mapping[str, str | None]) -> pl.DataFrame:
    chosen = register[REMOVAL_DATE].is_null()
    for name in family.keys() - {COMMISSIONED}:
        value = respell(pl.Series([family[name]], dtype=pl.String), register[name])
        chosen &= register[name].eq_missing(value.cast(register[name].dtype))
    members = register.filter(chosen)
    if COMMISSIONED in family:
        return members.filter(commissioning_quarter().eq_missing(family[COMMISSIONED]))
    return members
