"""Whether labels that keep disagreeing with the champion can be learned."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.exports import fold
from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.features.leaks import without_leaks
from meterdx.models import linear
from meterdx.models.contract import Examples, FitRequest
from meterdx.models.registry import MODELS
from meterdx.models.regression import Design, regress
from meterdx.models.stored import StoredModel
from meterdx.releasing.doubt import in_another_mix
from meterdx.releasing.incumbent import Incumbent
from meterdx.scoring.metrics import beyond_noise, losses
from meterdx.scoring.probability import Array, log, shares, softmax
from meterdx.settings import Settings

FOLDS = 4
MIN_ROWS, MAX_ROWS = 60, 10_000
# With fewer, the rows since the change could not be split by date.
MIN_DAYS = 3


@dataclass(frozen=True)
class Finding:
    learnable: bool
    # Set if these rows alone teach more about themselves than the whole history did.
    since: date | None = None


def examine(records: pl.DataFrame, champion: Incumbent, settings: Settings) -> Finding:
    """Each row is predicted from the others, by their attributes and by the champion's opinion."""
    dates = records[schema.FAULT_DATE].sort()
    records = records.sort(schema.FAULT_DATE, maintain_order=True).tail(MAX_ROWS)
    records = without_leaks(records, champion.leaks)
    names = records[schema.FAULT_TYPE].unique(maintain_order=True)
    types = records[schema.FAULT_TYPE].cast(pl.Enum(names)).to_physical().to_numpy().astype(int)
    if len(names) < 2 or len(types) < MIN_ROWS:
        return Finding(False)
    # Labels that repeat an attribute are easy to learn, and come from the wrong column.
    labels = fold(records[schema.FAULT_TYPE])
    attributes = (fold(records[name]) for name in champion.run.kinds.categorical)
    if any(labels.eq_missing(each).sum() > len(labels) / 2 for each in attributes):
        return Finding(False)
    said = champion.merged(champion.predictor.probabilities(records), settings)
    opinion = (log(said + 1e-3) - log(said + 1e-3).mean(axis=0)).astype(np.float32)

    def from_shares(learn: Array, judge: Array) -> Array:
        return np.tile(shares(types[learn], len(names)), (judge.sum(), 1))

    def from_opinion(learn: Array, judge: Array) -> Array:
        cells = np.zeros((len(types), 1), np.int32)
        design, weight = Design.of(cells[learn], 1, opinion[learn]), np.ones(learn.sum(), "f4")
        ridge = np.full((1 + opinion.shape[1], 1), 4.0)
        weights, bias = regress(design, types[learn], weight, ridge, len(names))
        return softmax(Design.of(cells[judge], 1, opinion[judge]).scores(weights) + bias)

    def from_attributes(learn: Array, judge: Array) -> Array:
        fitted = (records.filter(learn), types[learn], len(names))
        return _linear(*fitted, records.filter(judge), champion.run.kinds, settings)

    guessed, translated, learned = (
        _cross_validated(each, len(types)) for each in (from_shares, from_opinion, from_attributes)
    )
    guessing = losses(guessed, types)
    if not any(beyond_noise(guessing - losses(each, types)) for each in (translated, learned)):
        # Where the attributes never told anything, no labels can be learned better than these.
        return Finding(not champion.card.beats_baseline)

    # A new name or a new mix leaves what the champion knows of the other types as good as before.
    own = champion.numbers(names, settings)
    rows = own[types] >= 0
    if rows.sum() < 2 * FOLDS or dates.n_unique() < MIN_DAYS:
        return Finding(True)
    before = losses(in_another_mix(said[rows], own[types][rows])[0], own[types][rows])
    among_known = learned[rows] / learned[rows][:, own >= 0].sum(axis=1, keepdims=True)
    outdated = beyond_noise(before - losses(among_known, types[rows]))
    # A few late confirmations of old faults do not date the change.
    return Finding(True, dates[len(dates) // 50] if outdated else None)


def _cross_validated(predict: Callable[[Array, Array], Array], rows: int) -> Array:
    fold = np.arange(rows) % FOLDS
    said = np.concatenate([predict(fold != each, fold == each) for each in range(FOLDS)])
    return said[np.argsort(np.argsort(fold, kind="stable"))]


def _linear(
    records: pl.DataFrame,
    types: Array,
    classes: int,
    others: pl.DataFrame,
    kinds: schema.Kinds,
    settings: Settings,
) -> Array:
    kind = MODELS["linear"]
    encoder = Encoder.fit(records, kinds, types, classes, settings.features.max_width)
    matrix = views.build(kind.view, encoder, encoder.encode(records, types))
    request = FitRequest(
        train=Examples(matrix.x, types, np.ones(len(types), np.float32)),
        validation=None,
        classes=classes,
        one_hot=0,
        levels=matrix.levels,
        training=settings.training,
        seed=settings.seed,
        threads=1,
        time_limit=kind.time_limit,
    )
    with tempfile.TemporaryDirectory() as folder:
        linear.fit(request, Path(folder))
        x = views.build(kind.view, encoder, encoder.encode(others)).x
        return softmax(StoredModel(Path(folder)).scores(x))
