"""What the terms of one text column say about the fault type: a ridge regression on their features.

Texts times terms and terms times features stay two matrices, since their product is ten times as
large. Least squares, with a link fitted afterwards, beat a logistic loss on real tickets.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from meterdx.features.shape import Wording
from meterdx.features.terms import Terms, in_chunks
from meterdx.scoring.probability import Array, shares

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_FEATURES = 200_000
# Fewer folds cost less, and lose nothing once there are this many terms in all.
FOLDS, FEWER_FOLDS, MANY_TERMS = 5, 3, 300_000
# Neighbouring records share a fold, so that a burst of like tickets does not vouch for itself.
STRETCHES = 100
RIDGE, STEPS = 1.0, 8
# In log odds: how free a feature is whose counts alone say nothing about a type.
LEAST_FREEDOM = 0.3


@dataclass(frozen=True)
class Lexicon:
    features: Array  # sorted hashes
    weights: Array  # (features, types)
    # How much each feature tells. A text's scores are divided by the root of its total.
    strength: Array
    # The fault types' shares among the texts that it learned from.
    mix: Array

    @classmethod
    def fit(
        cls, texts: list[str], types: Array, classes: int, wording: Wording
    ) -> tuple[Self, Array]:
        """The mean of several folds' fits, and each text's scores by the fit that left it out."""
        terms = Terms.of(texts, wording)
        said = _summed(terms.said)
        features = _worth_knowing(terms, said)
        made_of = terms.made_of(features)
        used = np.flatnonzero(np.diff(made_of.indptr))
        said, made_of = said[:, used], made_of[used]

        mix = shares(types, classes).astype(np.float32)
        truth = np.eye(classes, dtype=np.float32)[types]
        folds = FOLDS if said.nnz < MANY_TERMS else FEWER_FOLDS
        fold = np.arange(len(types)) * STRETCHES // max(len(types), 1) % folds
        weights = np.zeros((len(features), classes), np.float32)
        strength, held_out = np.zeros(len(features), np.float32), np.zeros_like(truth)
        for out in (fold == each for each in range(folds)):
            own, telling = _regress(said[~out], made_of, truth[~out], mix, wording)
            held_out[out] = _scaled(said[out], made_of @ telling, wording) @ (made_of @ own)
            weights += own / folds
            strength += telling / folds
        return cls(features, weights, strength, mix), held_out

    def scores(self, texts: pl.Series, wording: Wording) -> Array:
        """(texts, types): about how far each type's probability is from its share."""
        parts = []
        for some in in_chunks(texts, wording):
            terms = Terms.of(some, wording)
            made_of = terms.made_of(self.features)
            scaled = _scaled(_summed(terms.said), made_of @ self.strength, wording)
            parts.append(scaled @ (made_of @ self.weights))
        return np.concatenate(parts)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, allow_pickle=False, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(**stored)


def _summed(said: csr_array) -> csr_array:
    summed = said.copy()
    summed.sum_duplicates()
    return summed


def _scaled(said: csr_array, strength: Array, wording: Wording) -> csr_array:
    """Long and short texts at one scale. Words that tell nothing do not dilute the others."""
    size = np.sqrt(said.power(2) @ strength + wording.least_strength)
    return _with(said, said.data / np.repeat(size, np.diff(said.indptr)))


def _with(matrix: csr_array, values: Array) -> csr_array:
    return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)


def _worth_knowing(terms: Terms, said: csr_array) -> Array:
    """The commonest features. A pair must come twice; a lone word lends its pieces to others."""
    texts = np.bincount(said.indices, minlength=said.shape[1])
    kept = (texts > terms.is_pair)[terms.owners]
    features, number = np.unique(terms.features[kept], return_inverse=True)
    counts = np.bincount(number, texts[terms.owners[kept]])
    return np.asarray(features[np.sort(np.argsort(-counts, kind="stable")[:MAX_FEATURES])])


def _regress(
    said: csr_array, made_of: csr_array, truth: Array, mix: Array, wording: Wording
) -> tuple[Array, Array]:
    """Weights and strengths. A feature's ridge is weaker, the more its own counts favour a type."""
    rows, classes = truth.shape
    counts = made_of.T @ (_with(said, np.ones_like(said.data)).T @ truth)  # (features, types)
    met = counts.sum(axis=1)
    rarity = ((np.log((rows + 1) / (np.minimum(met, rows) + 1)) + 1) * (met > 0)) ** 2
    usual = (counts.sum(axis=0) + 1) / (counts.sum() + classes)
    own = (counts + classes * usual) / (met[:, None] + classes)
    lift = np.log(own / usual)

    def per_text(matrix: csr_array, values: Array) -> np.float32:
        total = (matrix.power(2).sum(axis=0) @ made_of @ values).mean()
        return np.float32(total / rows if total > 0 else 1)

    strength = rarity * ((own * lift).sum(axis=1) + 1e-3)
    strength /= per_text(said, strength)
    x = _scaled(said, made_of @ strength, wording)
    odds = np.abs(lift - np.log((1 - own + 1e-6) / (1 - usual)))
    variance = rarity[:, None] * (odds + LEAST_FREEDOM) ** 2
    spread = np.sqrt(variance / per_text(x, variance))

    # Conjugate gradients, for all types at once, on the weights in units of their spread.
    residual = spread * (made_of.T @ (x.T @ (truth - mix)))
    weights, direction = np.zeros_like(residual), residual.copy()
    left = _dots(residual, residual)
    for _ in range(STEPS):
        bent = spread * (made_of.T @ (x.T @ (x @ (made_of @ (spread * direction)))))
        bent += RIDGE * direction
        step = left / _dots(direction, bent)
        weights += step * direction
        residual -= step * bent
        before, left = left, _dots(residual, residual)
        direction = residual + left / before * direction
    return weights * spread, strength


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("fk,fk->k", first, second) + 1e-20)
