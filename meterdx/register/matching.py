"""Which row of the register each fault belongs to, and whether the two describe one fleet."""

from dataclasses import dataclass

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.assets import identity
from meterdx.register.reading import IDENTITY, attributes_of
from meterdx.register.spelling import respell
from meterdx.schema import ASSET, FAULT_DATE, METERS, OPERATION_DATE, REMOVAL_DATE

# The register's row for a fault's asset; null if it has none.
ROW = "_row"
FAMILY_COLUMNS = ("manufacturer", "batch")
ALMOST_NONE = 0.05


@dataclass(frozen=True)
class Match:
    """Faults by how the register knows them. Those of no family in it enter no rate."""

    by_asset: int
    by_family: int
    unmatched: int

    @property
    def faults(self) -> int:
        return self.by_asset + self.by_family + self.unmatched


def find_rows(records: pl.DataFrame, meters: pl.DataFrame) -> pl.Series:
    """For each record, its meter's last spell that began by the fault date, or else its first."""
    asked = records.select(FAULT_DATE).with_columns(_key=_key(identity(records[ASSET])))
    spells = meters.select(OPERATION_DATE).with_columns(_key=_key(meters[IDENTITY]))
    days = (pl.col(FAULT_DATE) - pl.col(OPERATION_DATE)).dt.total_days()
    pairs = (
        asked.lazy()
        .with_row_index("_record")
        .join(spells.lazy().with_row_index(ROW), on="_key")
        .sort("_record", days < 0, days.abs(), ROW, nulls_last=True)
        .filter(pl.col("_record").is_first_distinct())
        .select("_record", ROW)
        .collect()
    )
    rows = pl.Series(ROW, dtype=pl.UInt32).extend_constant(None, records.height)
    return rows.scatter(pairs["_record"], pairs[ROW])


def _key(identities: pl.Series) -> pl.Series:
    return identities.hash().set(identities.is_null(), None)


def match_faults(records: pl.DataFrame, meters: pl.DataFrame) -> tuple[pl.DataFrame, Match]:
    """The faults that belong to this fleet, with `_row`, and the register's attributes.

    A register of cohorts, or of today's meters alone, knows a fault only by its family.
    """
    rows = find_rows(records, meters)
    listed = rows.is_not_null()
    known = pl.Series([True]).new_from_index(0, records.height)
    described = records[OPERATION_DATE].is_not_null()
    for name in attributes_of(meters):
        own = records.get_column(name, default=pl.Series(name, dtype=pl.String).clear(len(rows)))
        own = respell(own.cast(pl.String).cast(pl.Categorical), meters[name])
        if name in FAMILY_COLUMNS and meters[name].count():
            known &= own.is_in(meters[name].unique().implode()).fill_null(True)
            described |= own.is_not_null()
        records = records.with_columns(meters[name].gather(rows).zip_with(listed, own))
    started = meters[OPERATION_DATE].gather(rows).fill_null(records[OPERATION_DATE])
    faults = records.with_columns(rows, started).filter(listed | (known & described))
    by_asset = int(listed.sum())
    return faults, Match(by_asset, faults.height - by_asset, records.height - faults.height)


def refuse_stranger(match: Match, records: pl.DataFrame, meters: pl.DataFrame) -> None:
    """A register that lists removed meters by their numbers must know the failed ones by theirs."""
    if records.is_empty():
        return
    numbered = meters[IDENTITY].count() and records[ASSET].count() * 2 > match.faults
    removed = meters[METERS].filter(meters[REMOVAL_DATE] >= records[FAULT_DATE].min()).sum()
    # Removals that editions have shown of late say nothing of the faults before them.
    since = (records[FAULT_DATE] >= meters[REMOVAL_DATE].min()).sum() if removed else 0
    by_number = numbered and min(removed, since) * 2 > match.faults
    matched = match.by_asset + (0 if by_number else match.by_family)
    if matched >= ALMOST_NONE * match.faults:
        return
    compared = [ASSET] if by_number else [ASSET, *FAMILY_COLUMNS]
    raise InputError(
        f"it matches only {matched:,} of the {match.faults:,} faults by {' or '.join(compared)}. "
        "Check that it lists the same fleet, and writes these as the exports do. If the exports "
        "name only the asset, it must list removed meters too."
    )
