"""Which of an export's rows speaks of which record already held."""

import polars as pl

from meterdx.exports.assets import identity
from meterdx.exports.reading import MINUTE
from meterdx.schema import ASSET, FAULT_DATE, FAULT_TYPE

OLD, NEW, KEY = "_old", "_new", "_key"


def pair(held: pl.DataFrame, rows: pl.DataFrame, values: list[str]) -> pl.DataFrame:
    """Positions `_old` and `_new`, each used at most once, closest likeness first.

    `values` are the columns, besides asset number and fault date, on which the two can differ.
    """
    columns = [ASSET, FAULT_DATE, MINUTE, *values]
    old = held.select(columns).with_row_index(OLD)
    old = old.filter(pl.col(FAULT_DATE).is_in(rows[FAULT_DATE].unique().implode()))
    new = rows.select(columns).with_row_index(NEW)
    new = new.filter(pl.col(FAULT_DATE).is_in(old[FAULT_DATE].unique().implode()))
    old, new = (side.with_columns(identity(side[ASSET]).alias(KEY)) for side in (old, new))
    # An open record is the likelier subject of a later row than a confirmed one.
    old = old.sort(pl.col(FAULT_TYPE).is_not_null(), maintain_order=True)
    new = new.sort(pl.col(FAULT_TYPE).is_null(), maintain_order=True)

    always, sound, unsound = pl.lit(True), pl.col(KEY).is_not_null(), pl.col(KEY).is_null()
    attributes = [pl.col(name) for name in values if name != FAULT_TYPE]
    alike = [*attributes, pl.col(FAULT_TYPE)]
    # A spreadsheet's 8.1E+15 still shows the size of the number that it damaged.
    size = pl.col(ASSET).str.replace(",", ".").cast(pl.Float64, strict=False).round_sig_figs(2)
    steps = [
        (sound, sound, [pl.col(KEY), *alike]),
        (unsound, unsound, [pl.col(ASSET), *alike]),
        (sound, sound, [pl.col(KEY), *attributes]),
        (sound, sound, [pl.col(KEY), pl.col(FAULT_TYPE)]),
        (sound, sound, [pl.col(KEY)]),
        (size > 0, unsound & (size > 0), [size, *alike]),
        (unsound & (size > 0), size > 0, [size, *alike]),
    ]
    untimed = pl.col(MINUTE).is_null()
    clocks = [(always, always, [pl.col(MINUTE)]), (always, untimed, []), (untimed, always, [])]
    pairs = [pl.DataFrame(schema={OLD: pl.UInt32, NEW: pl.UInt32})]
    for old_side, new_side, keys in steps:
        for old_clock, new_clock, clock in clocks:
            right = new.filter(new_side & new_clock)
            left = old.filter(old_side & old_clock) if right.height else right
            if left.is_empty():
                continue
            found = _zip(left, right, [pl.col(FAULT_DATE), *keys, *clock])
            old = old.filter(~pl.col(OLD).is_in(found[OLD].implode()))
            new = new.filter(~pl.col(NEW).is_in(found[NEW].implode()))
            pairs.append(found)
    return pl.concat(pairs).sort(NEW)


def _zip(old: pl.DataFrame, new: pl.DataFrame, keys: list[pl.Expr]) -> pl.DataFrame:
    """Among rows with equal keys, the first goes with the first and the second with the second."""
    key = pl.struct(part.alias(f"key{at}") for at, part in enumerate(keys))

    def numbered(side: pl.DataFrame, position: str) -> pl.DataFrame:
        # Joining on a dozen text columns takes gigabytes. These hashes are never stored.
        side = side.select(position, key=key.hash())
        if side["key"].n_unique() == side.height:
            return side.with_columns(turn=pl.lit(0, pl.UInt32))
        return side.with_columns(turn=pl.int_range(pl.len(), dtype=pl.UInt32).over("key"))

    return numbered(old, OLD).join(numbered(new, NEW), on=["key", "turn"]).select(OLD, NEW)
