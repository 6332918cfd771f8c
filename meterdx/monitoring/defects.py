"""Family defects: batches and manufacturers with more of one fault type than their age explains.

Every figure here is a share of failures, which needs no register. Rates are in `meterdx.fleet`.
"""

from dataclasses import asdict, dataclass
from datetime import date
from typing import cast, get_args

import numpy as np
import polars as pl
from scipy.special import bdtrc

from meterdx import schema
from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.features.sampling import evenly
from meterdx.models.regression import Design, regress
from meterdx.monitoring.episodes import find_episode
from meterdx.monitoring.families import BATCH, MAKER, Families
from meterdx.monitoring.findings import Defect, Defects, Level
from meterdx.scoring.probability import Array, softmax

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
# of an effect that the first look found. Were a batch held tighter than its design at first, the
# design would take the blame in a fleet of a few dozen batches.
RIDGE, UNKNOWN_BATCH, SOUND_BATCH, SUSPECT = 2.0, 2.0, 100.0, 0.2
NO_EFFECT = 1e6
# The newest verdicts lean to the types that are confirmed quickly. Each of these periods, in
# days, gets an effect of its own, which needs no confirmation dates.
LEAN_DAYS = (7, 15, 30, 45, 60, 80, 120)


@dataclass(frozen=True)
class _Test:
    tested: int
    q: Array  # (families, fault types)

    @property
    def found(self) -> Array:
        return np.asarray(self.q <= FALSE_DISCOVERY_RATE)


def find_defects(records: pl.DataFrame, kinds: schema.Kinds) -> Defects:
    """`records` are the failures: open ones and screened-out types too, but no sound meters."""
    if MAKER not in records.columns and BATCH not in records.columns:
        return Defects(families=None)
    today = cast(date, records[schema.FAULT_DATE].max())
    tally = records[schema.FAULT_TYPE].drop_nulls().value_counts().sort("count", schema.FAULT_TYPE)
    names = tally.filter(pl.col("count") >= MIN_TYPE_RECORDS)[schema.FAULT_TYPE].tail(MAX_TYPES)
    if len(names) < 2:
        return Defects(families=0)
    records = records.sort(schema.FAULT_DATE, maintain_order=True)
    families = {level: Families(records, level) for level in get_args(Level)}
    modelled = records[schema.FAULT_TYPE].is_in(names.implode()).fill_null(False)
    batch, maker = (each.numbers[modelled.to_numpy()] for each in families.values())
    known = records.filter(modelled)
    types = known[schema.FAULT_TYPE].cast(pl.Enum(names)).to_physical().to_numpy().astype(int)

    # The first look keeps suspect families from colouring what is expected of the others.
    others = tuple(name for name in kinds.categorical if name not in (MAKER, BATCH))
    model = _Expectation(known, schema.Kinds(others, kinds.numeric), types, batch, maker)
    batch_ridge = np.full((batch.max() + 1, len(names)), UNKNOWN_BATCH)
    for _ in range(2):
        of_batches = model.expected(batch_ridge, RIDGE)
        batches = _test(batch, types, of_batches)
        batch_ridge = np.where(batches.found, SUSPECT, SOUND_BATCH)
    # A manufacturer is judged on its other batches, so that one bad batch is reported once, and
    # on what its meters' design cannot explain. Its counts still take in every batch.
    of_makers = model.expected(batch_ridge, NO_EFFECT)
    makers = _test(np.where(batches.found[batch].any(axis=1), 0, maker), types, of_makers)

    alerts = []
    days, is_open = known[schema.FAULT_DATE].to_numpy(), records[schema.FAULT_TYPE].is_null()
    looks = ((batch, batches, of_batches), (maker, makers, of_makers))
    for level, (numbers, test, chances) in zip(families, looks, strict=True):
        everyone = families[level].numbers
        total, still_open = np.bincount(everyone), np.bincount(everyone, is_open.to_numpy())
        for family, fault in np.argwhere(test.found).tolist():
            rows = np.flatnonzero(numbers == family)
            hit, expected = types[rows] == fault, chances[rows, fault]
            reported = batches.found[batch[rows[hit]], fault].sum() if level == MAKER else 0
            alerts.append(
                Defect(
                    level,
                    families[level].name(family),
                    names[fault],
                    records=int(total[family] - still_open[family]),
                    observed=int(hit.sum()),
                    expected=round(float(expected.sum()), 1),
                    q_value=float(test.q[family, fault]),
                    still_open=int(still_open[family]),
                    in_reported_batches=int(reported),
                    family=families[level].values(family),
                    **asdict(find_episode(days[rows], hit, expected, today)),
                )
            )
    alerts.sort(key=lambda alert: (not alert.active, -alert.excess))
    return Defects(sum(test.tested for test in (batches, makers)), alerts)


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
        cells = (cells + np.cumsum(self._sizes) - self._sizes).astype(np.int32)
        days = records[schema.FAULT_DATE].to_physical().to_numpy()
        lean = (days.max() - days)[:, None] < np.array(LEAN_DAYS)
        numbers = np.hstack([x[:, len(levels) :], lean], dtype=np.float32)
        columns, rows = int(self._sizes.sum()), self._fitted
        self._design = Design.of(cells[rows], columns, numbers[rows])
        self._everyone = Design.of(cells, columns, numbers)
        self._columns = columns + numbers.shape[1]

    def expected(self, batch_ridge: Array, maker_ridge: float) -> Array:
        """Each record's probabilities, were its batch like any other."""
        ridge = np.full((self._columns, self._classes), RIDGE)
        ridge[: self._sizes[:2].sum()] = maker_ridge
        ridge[: self._sizes[0]] = batch_ridge
        types, ones = self._types[self._fitted], np.ones(len(self._fitted), np.float32)
        weights, bias = regress(self._design, types, ones, ridge, self._classes)
        weights[: self._sizes[0]] = 0
        return softmax(self._everyone.scores(weights) + bias, np.float32)


def _test(family: Array, types: Array, probabilities: Array) -> _Test:
    """One-sided binomial tests with Benjamini-Hochberg q-values. Family 0 is left out."""
    families, classes = family.max() + 1, probabilities.shape[1]
    records = np.bincount(family, minlength=families)
    records[0] = 0
    cells = np.bincount(family * classes + types, minlength=families * classes)
    observed = cells.reshape(families, classes)
    raised = TOLERANCE * probabilities / (1 + (TOLERANCE - 1) * probabilities)
    tolerated = np.stack([np.bincount(family, column, families) for column in raised.T], axis=1)
    tested = records >= MIN_FAMILY_RECORDS
    size = records[tested, None]
    p = bdtrc(observed[tested] - 1, size, np.minimum(tolerated[tested] / size, 1)).ravel()
    q = np.ones(observed.shape)
    q[tested] = q_values(p).reshape(-1, classes)
    q[observed < MIN_OBSERVED] = 1
    return _Test(int(tested.sum()), q)


def q_values(p: Array) -> Array:
    """As `scipy.stats.false_discovery_control`, whose import would add 0.6 s to a daily run."""
    order = np.argsort(p)[::-1]
    q = np.empty_like(p)
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q
