"""The champion, as the next run needs it: to judge new labels by, and to be replaced."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.diagnosis.predictor import Predictor
from meterdx.errors import DamagedError
from meterdx.exports import fold, rename_types
from meterdx.runs.card import Card
from meterdx.runs.releases import Releases
from meterdx.runs.results import Encoding
from meterdx.runs.run import Run
from meterdx.scoring.probability import Array
from meterdx.settings import Settings
from meterdx.workspace import Workspace

UNKNOWN = -1


@dataclass(frozen=True)
class Incumbent:
    run: Run
    card: Card

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.run, self.card)

    @cached_property
    def confirmed(self) -> pl.DataFrame:
        """The records whose fault type was known when it was trained."""
        return self.run.table("records").drop_nulls(schema.FAULT_TYPE)

    @cached_property
    def leaks(self) -> set[str]:
        """The texts that were found to give the answer away when it was trained."""
        encoding = self.run.find(Encoding)
        return {*encoding.leaks} if encoding else set()

    def left_out_the_same(self, run: Run) -> bool:
        return self.leaks == {*run.get(Encoding).leaks}

    def can_read(self, records: pl.DataFrame) -> bool:
        return {*self.card.columns} <= {*records.columns}

    def numbers(self, labels: pl.Series, settings: Settings) -> Array:
        """Its column for each of these fault types, or UNKNOWN. Merged types share one column."""
        known = fold(rename_types(pl.Series(self.card.fault_types), settings.fault_types))
        own = dict(zip(known, range(len(known)), strict=True))
        labels = fold(rename_types(labels, settings.fault_types))
        return np.asarray(labels.replace_strict(own, default=UNKNOWN, return_dtype=pl.Int64))

    def merged(self, probabilities: Array, settings: Settings) -> Array:
        """Its probabilities, with those of types that the settings now merge in one column."""
        columns = self.numbers(pl.Series(self.card.fault_types), settings)
        return np.asarray(probabilities @ np.eye(len(columns))[columns])

    def has_learned(self, records: pl.DataFrame) -> Array:
        """Which of these faults were among its confirmed records, under whatever fault type."""
        dates = records[schema.FAULT_DATE].unique().implode()
        own = self.confirmed.filter(pl.col(schema.FAULT_DATE).is_in(dates))
        columns = self.card.columns
        return fault_keys(records, columns).is_in(fault_keys(own, columns).implode()).to_numpy()


def incumbent(workspace: Workspace, *, forced: bool = False) -> Incumbent | None:
    """None if there is no champion, or if it is damaged and the user has `forced` a new one."""
    releases = Releases.load(workspace)
    if not releases.champion:
        return None
    try:
        champion = Incumbent(releases.run(), Card.load(releases.run()))
        if forced:
            _ = champion.run.manifest, champion.predictor, champion.confirmed
    except DamagedError:
        if forced:
            return None
        raise
    return champion


def fault_keys(records: pl.DataFrame, columns: list[str]) -> pl.Series:
    """A number for each fault that stays the same from run to run, with one version of Polars."""
    unnumbered = pl.col(schema.ASSET).is_null()
    fault = records.select(
        schema.ASSET, schema.FAULT_DATE, *(pl.when(unnumbered).then(name) for name in columns)
    )
    keys = fault.hash_rows().to_frame("key")
    # Numbering only the keys that repeat is ten times as fast as numbering all.
    repeats = keys.with_row_index().filter(pl.col("key").is_duplicated())
    nth = np.zeros(keys.height, np.int64)
    nth[repeats["index"]] = repeats.select(pl.int_range(pl.len()).over("key")).to_series()
    return keys.with_columns(nth=nth).hash_rows()
