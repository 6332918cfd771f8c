"""Pairs held records with an export's rows, one key after another, using each at most once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from meterdx.exports.assets import identity
from meterdx.exports.reading import MINUTE
from meterdx.schema import ASSET, FAULT_TYPE

OLD, NEW, KEY = "_old", "_new", "_key"
ANY = pl.lit(True)
# Whether a row has an asset number that can be trusted.
SOUND, UNSOUND = pl.col(KEY).is_not_null(), pl.col(KEY).is_null()
OPEN = pl.col(FAULT_TYPE).is_null()
NO_PAIRS = pl.DataFrame(schema={OLD: pl.UInt32, NEW: pl.UInt32})

Keys = Sequence[str | pl.Expr]


@dataclass
class Matching:
    """`old` and `new` are the rows still unpaired, with their positions in `_old` and `_new`."""

    old: pl.DataFrame
    new: pl.DataFrame
    pairs: pl.DataFrame

    @classmethod
    def of(cls, old: pl.DataFrame, new: pl.DataFrame) -> Self:
        old, new = (side.with_columns(identity(side[ASSET]).alias(KEY)) for side in (old, new))
        # An open record is the likelier subject of a later row than a confirmed one.
        old, new = old.sort(~OPEN, maintain_order=True), new.sort(OPEN, maintain_order=True)
        return cls(old, new, NO_PAIRS)

    @property
    def done(self) -> bool:
        return self.old.is_empty() or self.new.is_empty()

    def match(self, keys: Keys, old_side: pl.Expr = ANY, new_side: pl.Expr = ANY) -> None:
        if self.done or (new := self.new.filter(new_side)).is_empty():
            return
        if (old := self.old.filter(old_side)).height:
            self.take(zip_equal(old, new, keys))

    def match_timed(self, keys: Keys, old_side: pl.Expr = ANY, new_side: pl.Expr = ANY) -> None:
        """Two times of day must agree as well, but a date with no time matches any."""
        self.match([*keys, MINUTE], old_side, new_side)
        if self.old[MINUTE].count() or self.new[MINUTE].count():
            untimed = pl.col(MINUTE).is_null()
            self.match(keys, old_side, new_side & untimed)
            self.match(keys, old_side & untimed, new_side)

    def take(self, found: pl.DataFrame) -> None:
        if found.height:
            self.old = self.old.filter(~pl.col(OLD).is_in(found[OLD].implode()))
            self.new = self.new.filter(~pl.col(NEW).is_in(found[NEW].implode()))
            self.pairs = pl.concat([self.pairs, found])


def zip_equal(old: pl.DataFrame, new: pl.DataFrame, keys: Keys) -> pl.DataFrame:
    """Among rows with equal keys, the first goes with the first and the second with the second."""
    parts = (pl.col(part) if isinstance(part, str) else part for part in keys)
    key = pl.struct(part.alias(f"key{at}") for at, part in enumerate(parts))

    def numbered(side: pl.DataFrame, position: str) -> pl.DataFrame:
        # Joining on a dozen text columns takes gigabytes. These hashes are never stored.
        side = side.select(position, key=key.hash())
        if side["key"].n_unique() == side.height:
            return side.with_columns(turn=pl.lit(0, pl.UInt32))
        return side.with_columns(turn=pl.int_range(pl.len(), dtype=pl.UInt32).over("key"))

    return numbered(old, OLD).join(numbered(new, NEW), on=["key", "turn"]).select(OLD, NEW)


def differences(old: pl.DataFrame, new: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    """For each pair of rows, in how many of these columns both have a value and the two differ."""
    none = pl.zeros(old.height, pl.UInt32, eager=True)
    return sum(((old[name] != new[name]).fill_null(False).cast(pl.UInt32) for name in names), none)
