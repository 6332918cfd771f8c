"""What the champion expects of new labels, the fault types too rare for it included."""

from functools import cached_property

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.exports import fold, rename_types
from meterdx.releasing.incumbent import UNKNOWN, Incumbent
from meterdx.releasing.out_of_time import PROBABILITIES, stored_rows
from meterdx.runs.results import Screened
from meterdx.scoring.probability import Array, shares
from meterdx.settings import Settings

MAX_RARE_TYPES = 20

# Some faults' probabilities, and the column of each one's label: UNKNOWN for a type never met.
Labels = tuple[Array, Array]


class Expectation:
    """Types go by today's names. A rare one has its share of the history, whatever the meter."""

    def __init__(self, champion: Incumbent, settings: Settings) -> None:
        self._champion, self._settings = champion, settings
        screened = champion.run.find(Screened)
        rare = dict(list(screened.screened_out.items())[:MAX_RARE_TYPES]) if screened else {}
        self._rare = np.array([*rare.values()]) / champion.confirmed.height
        keys = self._keys(pl.Series([*champion.card.fault_types, *rare]))
        self._columns = {key: at for at, key in enumerate(keys.unique(maintain_order=True))}
        # The column for each learned type and then each rare one. Merged types share theirs.
        self._merged = self._numbers(keys)
        labels = self._numbers(self._keys(champion.confirmed[schema.FAULT_TYPE]))
        self.usual = shares(labels[labels >= 0], len(self._columns))

    def of(self, records: pl.DataFrame) -> Labels:
        said = self._champion.predictor.probabilities(records)
        return self._widened(said), self._numbers(self._keys(records[schema.FAULT_TYPE]))

    def of_past(self, exports: pl.Expr) -> Labels:
        """The champion's out-of-time rows, from the exports that pass this filter."""
        if self._past is None:
            return np.zeros((0, len(self._columns))), np.zeros(0, int)
        rows = self._past.filter(exports)
        types = self._merged[rows[schema.TYPE_NUMBER].to_numpy()]
        return self._widened(rows[PROBABILITIES].to_numpy()), types

    @cached_property
    def _past(self) -> pl.DataFrame | None:
        return stored_rows(self._champion)

    def _keys(self, labels: pl.Series) -> pl.Series:
        return fold(rename_types(labels, self._settings.fault_types))

    def _numbers(self, keys: pl.Series) -> Array:
        return keys.replace_strict(self._columns, default=UNKNOWN, return_dtype=pl.Int64).to_numpy()

    def _widened(self, learned: Array) -> Array:
        every = np.hstack(
            [learned * (1 - self._rare.sum()), np.tile(self._rare, (len(learned), 1))]
        )
        return np.asarray(every @ np.eye(len(self._columns))[self._merged])
