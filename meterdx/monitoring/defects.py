"""Family defects: batches and manufacturers with more of one fault type than their age explains.

The exports hold failed meters only, so every figure here is a share of failures. Without the
number of meters in service, no failure rate can be known.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import bdtrc

from meterdx import schema
from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.features.sampling import evenly
from meterdx.models.regression import Design, regress
from meterdx.runs.run import Summary
from meterdx.scoring.probability import Array, softmax

MAKER, BATCH, SPECIFICATION = "manufacturer", "batch", "equipment_specification"
FALSE_DISCOVERY_RATE = 0.05
# Only odds beyond this multiple of the expected ones count as unusual, however many the records.
TOLERANCE = 1.3
MIN_FAMILY_RECORDS = 10
# Fewer failures than this are no case to take to a manufacturer.
MIN_OBSERVED = 5
MIN_TYPE_RECORDS = 10
MAX_TYPES = 24
MAX_FITTED = 200_000
# Prior precisions: of an ordinary effect, of a batch's effect before and after the first look, and
# of an effect that the first look found.
RIDGE, UNKNOWN_BATCH, SOUND_BATCH, SUSPECT = 2.0, 4.0, 100.0, 0.2
NO_EFFECT = 1e6


@dataclass(frozen=True)
class _Test:
    """Per family and fault type."""

    records: Array
    observed: Array
    expected: Array
    q: Array

    @property
    def found(self) -> Array:
        return np.asarray(self.q <= FALSE_DISCOVERY_RATE)


def find_defects(records: pl.DataFrame, kinds: schema.Kinds) -> Summary:
    """`records` are the confirmed ones, screened-out types included."""
    if MAKER not in records.columns and BATCH not in records.columns:
        return {"families": None, "alerts": []}
    tally = records[schema.FAULT_TYPE].value_counts().sort("count", schema.FAULT_TYPE)
    names = tally.filter(pl.col("count") >= MIN_TYPE_RECORDS)[schema.FAULT_TYPE].tail(MAX_TYPES)
    records = records.filter(pl.col(schema.FAULT_TYPE).is_in(names.implode()))
    if len(names) < 2:
        return {"families": 0, "alerts": []}
    types = records[schema.FAULT_TYPE].cast(pl.Enum(names)).to_physical().to_numpy().astype(int)
    families = _families(records)
    batch, maker = (
        families[c].rank("dense").fill_null(0).to_numpy().astype(int) for c in families.columns
    )

    # The first look keeps suspect families from colouring what is expected of the others.
    others = tuple(name for name in kinds.categorical if name not in (MAKER, BATCH))
    model = _Expectation(records, schema.Kinds(others, kinds.numeric), types, batch, maker)
    batch_ridge = np.full((batch.max() + 1, len(names)), UNKNOWN_BATCH)
    for _ in range(2):
        batches = _test(batch, types, model.expected(batch_ridge, RIDGE))
        batch_ridge = np.where(batches.found, SUSPECT, SOUND_BATCH)
    # A manufacturer is judged on its other batches, so that one bad batch is reported once, and
    # on what its meters' design cannot explain.
    of_makers = model.expected(batch_ridge, NO_EFFECT)
    makers = _test(np.where(batches.found[batch].any(axis=1), 0, maker), types, of_makers)

    alerts = [
        {
            "level": level,
            "name": families[level][int(np.argmax(codes == family))],
            "fault_type": names[int(fault)],
            "records": int(test.records[family]),
            "observed": int(test.observed[family, fault]),
            "expected": round(float(test.expected[family, fault]), 1),
            "q_value": float(test.q[family, fault]),
        }
        for level, codes, test in ((BATCH, batch, batches), (MAKER, maker, makers))
        for family, fault in np.argwhere(test.found)
    ]
    alerts.sort(key=lambda alert: float(alert["expected"]) - float(alert["observed"]))
    tested = sum(int((test.records >= MIN_FAMILY_RECORDS).sum()) for test in (batches, makers))
    return {"families": tested, "alerts": alerts}


def _families(records: pl.DataFrame) -> pl.DataFrame:
    """Each record's batch and manufacturer in words; null where it isn't known."""
    maker = pl.col(MAKER) if MAKER in records.columns else pl.lit(None, pl.String)
    if BATCH in records.columns:
        named = pl.concat_str(maker, BATCH, separator=" / ", ignore_nulls=True)
        batch: pl.Expr = pl.when(pl.col(BATCH).is_not_null()).then(named)
    else:
        day = pl.col(schema.OPERATION_DATE).dt
        design = [pl.col(SPECIFICATION).fill_null("?")] if SPECIFICATION in records.columns else []
        quarter = pl.format("{} Q{}", day.year(), day.quarter())
        batch = pl.concat_str(maker, *design, quarter, separator=" / ")
    return records.select(batch.alias(BATCH), maker.alias(MAKER))


class _Expectation:
    """Fault probabilities from age, season and the other attributes, with the family left out."""

    def __init__(
        self, records: pl.DataFrame, kinds: schema.Kinds, types: Array, batch: Array, maker: Array
    ) -> None:
        self._types, self._classes = types, int(types.max()) + 1
        self._fitted = evenly(len(types), MAX_FITTED)
        records = records.with_columns(pl.lit(None, pl.String).alias(schema.ASSET))
        encoder = Encoder.fit(records[self._fitted], kinds, types[self._fitted], self._classes, 0)
        matrices = [
            views.build("codes", encoder, encoder.encode(rows))
            for rows in records.iter_slices(100_000)
        ]
        levels = matrices[0].levels
        x = np.concatenate([matrix.x for matrix in matrices])
        self._sizes = np.array([batch.max() + 1, maker.max() + 1, *levels])
        cells = np.column_stack([batch, maker, x[:, : len(levels)].astype(int)])
        self._cells = (cells + np.cumsum(self._sizes) - self._sizes).astype(np.int32)
        self._numbers = x[:, len(levels) :]

    def expected(self, batch_ridge: Array, maker_ridge: float) -> Array:
        """Each record's probabilities, were its batch like any other."""
        columns, rows = int(self._sizes.sum()), self._fitted
        ridge = np.full((columns + self._numbers.shape[1], self._classes), RIDGE)
        ridge[: self._sizes[:2].sum()] = maker_ridge
        ridge[: self._sizes[0]] = batch_ridge
        design = Design.of(self._cells[rows], columns, self._numbers[rows])
        ones = np.ones(len(rows), np.float32)
        weights, bias = regress(design, self._types[rows], ones, ridge, self._classes)
        everyone = Design.of(self._cells, columns, self._numbers)
        weights[: self._sizes[0]] = 0
        return softmax(everyone.scores(weights) + bias)


def _test(family: Array, types: Array, probabilities: Array) -> _Test:
    """One-sided binomial tests with Benjamini-Hochberg q-values. Family 0 is left out."""
    families, classes = family.max() + 1, probabilities.shape[1]
    records = np.bincount(family, minlength=families)
    records[0] = 0
    observed = np.bincount(family * classes + types, minlength=families * classes)
    observed = observed.reshape(families, classes)

    def total(table: Array) -> Array:
        return np.stack([np.bincount(family, column, families) for column in table.T], axis=1)

    tolerated = total(TOLERANCE * probabilities / (1 + (TOLERANCE - 1) * probabilities))
    tested = records >= MIN_FAMILY_RECORDS
    size = records[tested, None]
    p = bdtrc(observed[tested] - 1, size, np.minimum(tolerated[tested] / size, 1)).ravel()
    order = np.argsort(p)[::-1]
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    q = np.ones(observed.shape)
    q[tested] = adjusted.reshape(-1, classes)
    q[observed < MIN_OBSERVED] = 1
    return _Test(records, observed, total(probabilities), q)
