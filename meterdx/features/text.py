"""Text columns as log odds of each fault type, which every model can read as plain numbers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from meterdx.features import sampling
from meterdx.features.lexicon import Lexicon
from meterdx.features.shape import Wording
from meterdx.features.terms import Terms, readable
from meterdx.scoring.probability import Array, log, of_types, shares, softmax
from meterdx.system.storage import read_typed, write_json

# A lexicon learns from at most so many texts, with so many terms and characters in all.
MAX_TEXTS, MAX_TERMS, MAX_CHARACTERS = 200_000, 8_000_000, 25_000_000
MAX_LINK_ROWS = 10_000
CHUNK = 100_000
# Of the curves in `_curves`; only the last has a slope for each type too.
CURVES, OWN_SLOPE = 4, 0.3


@dataclass(frozen=True)
class Links:
    wording: Wording
    # Per column, (types, curves): what turns its lexicon's scores into log odds.
    slopes: dict[str, list[list[float]]]


@dataclass(frozen=True)
class Text:
    lexicons: dict[str, Lexicon]
    links: Links
    # Only after `fit`: the training rows' log odds, each from a fit that had not seen its label.
    held_out: Array | None = field(default=None, repr=False)

    @classmethod
    def fit(cls, texts: pl.DataFrame, types: Array, classes: int) -> Self:
        """For rows in date order. The columns are linked together, so none is counted twice."""
        wording, lexicons, scores = Wording(), {}, {}
        for column in texts:
            rows = _sample(column, types, wording)
            lexicon, held_out = Lexicon.fit(
                readable(column[rows], wording), types[rows], classes, wording
            )
            others = np.delete(np.arange(len(column)), rows)
            scores[column.name] = np.zeros((len(column), classes), np.float32)
            scores[column.name][others] = lexicon.scores(column[others], wording)
            scores[column.name][rows] = held_out
            lexicons[column.name] = lexicon
        some = sampling.evenly(len(types), MAX_LINK_ROWS)
        curves = [_curves(scores[name][some], each.mix) for name, each in lexicons.items()]
        slopes = _link(np.stack(curves, axis=2), types[some])
        links = Links(wording, dict(zip(lexicons, slopes.tolist(), strict=True)))
        return cls(lexicons, links, cls(lexicons, links)._linked(scores))

    def odds(self, records: pl.DataFrame) -> Array:
        """(rows, columns x types). A blank text, or one of unknown words, gives zeros."""
        wording = self.links.wording
        return self._linked(
            {
                name: lexicon.scores(records[name], wording)
                for name, lexicon in self.lexicons.items()
            }
        )

    def of_training_rows(self) -> Array:
        if self.held_out is None:
            raise ValueError("Only the fit itself knows which of its folds saw each row.")
        return self.held_out

    def _linked(self, scores: dict[str, Array]) -> Array:
        def linked(name: str) -> Array:
            slopes, mix = np.array(self.links.slopes[name], np.float32), self.lexicons[name].mix
            chunks = np.array_split(scores[name], len(scores[name]) // CHUNK + 1)
            odds = np.concatenate(
                [np.einsum("nkc,kc->nk", _curves(c, mix), slopes) for c in chunks]
            )
            return np.asarray(odds - odds.mean(axis=1, keepdims=True))

        return np.hstack([linked(name) for name in self.lexicons])

    def save(self, folder: Path) -> None:
        write_json(folder / "text.json", self.links)
        for index, lexicon in enumerate(self.lexicons.values()):
            lexicon.save(folder / f"lexicon-{index}.npz")

    @classmethod
    def load(cls, folder: Path) -> Self:
        links = read_typed(folder / "text.json", Links)
        paths = {name: folder / f"lexicon-{index}.npz" for index, name in enumerate(links.slopes)}
        return cls({name: Lexicon.load(path) for name, path in paths.items()}, links)


def _sample(texts: pl.Series, types: Array, wording: Wording) -> Array:
    """The rows to learn from. Past the limits, common types and old rows give way first."""
    rows = np.flatnonzero(texts.is_not_null().to_numpy())
    if not len(rows):
        return rows
    probe = readable(texts[rows[sampling.evenly(len(rows), 200)]], wording)
    terms, characters = Terms.of(probe, wording).said.nnz, sum(map(len, probe))
    most = int(
        len(probe) / max(terms / MAX_TERMS, characters / MAX_CHARACTERS, len(probe) / MAX_TEXTS)
    )
    weight = sampling.recency(len(rows), 0.5)
    return np.asarray(rows[sampling.bounded(types[rows], weight, most, 0)])


def _curves(scores: Array, mix: Array) -> Array:
    """(rows, types, curves), all zero where the scores are. Part of the stored format."""
    chance = np.maximum(scores + mix, 0)
    curves = [scores, chance - mix, chance**2 - mix**2, np.log(0.8 * chance / mix + 0.2)]
    return np.stack(curves, axis=-1)


def _link(curves: Array, types: Array) -> Array:
    """Slopes (columns, types, curves) for curves (rows, types, columns, curves)."""
    from scipy.optimize import minimize  # here, because diagnosing must start quickly

    rows, classes, columns, _ = curves.shape
    spread = curves.std(axis=(0, 1)) + 1e-3
    x = np.ascontiguousarray((curves / spread).reshape(rows, classes, -1).transpose(1, 0, 2))
    usual, truth = log(shares(types, classes)), np.eye(classes)[types]
    # Maps the free values to the biases and the slopes: shared ones, and each type's own.
    shared = np.tile(np.eye(columns * CURVES), (classes, 1))
    own = OWN_SLOPE * np.eye(classes * columns * CURVES)[:, CURVES - 1 :: CURVES]
    free = np.hstack([shared, own])

    def loss(values: Array) -> tuple[float, Array]:
        slopes = (free @ values[classes:]).reshape(classes, -1, 1).astype(np.float32)
        chance = softmax((x @ slopes)[:, :, 0].T + usual + values[:classes])
        error = (chance - truth).astype(np.float32)
        by_slope = (error.T[:, None, :] @ x).ravel() @ free
        value = -log(of_types(chance, types)).sum() + values @ values / 2
        return value / rows, (np.append(error.sum(axis=0), by_slope) + values) / rows

    start = np.zeros(classes + free.shape[1])
    options = {"ftol": 1e-5, "maxiter": 50}
    with threadpool_limits(1, "blas"):
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    slopes = (free @ best[classes:]).reshape(classes, columns, CURVES) / spread
    return np.asarray(slopes.transpose(1, 0, 2))
