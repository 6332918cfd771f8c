"""Ridge logistic regression on every level, on pairs of levels, and on piecewise-linear numbers."""

import itertools
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from onnx import TensorProto
from onnx.helper import make_node

from meterdx.features.sampling import evenly
from meterdx.models.contract import Examples, FitRequest, Fitted
from meterdx.models.graph import by_attribute, with_rest, write_contributions, write_graph
from meterdx.models.regression import Design, regress
from meterdx.scoring.probability import Array, log, of_types, softmax
from meterdx.wording import notice

# Prior precisions of the coefficients, which suit noisy labels. Validation rows may weaken them.
RIDGES = {"level_ridge": 7.0, "number_ridge": 25.0}
WEAKER, MAX_STEPS = 5, 3
# With more rows the ridges no longer matter, and how closely the fit converges does.
MAX_ROWS_TO_CHOOSE = 50_000
# A pair needs so many times the evidence of a single level.
PAIR = 11
# The texts' log odds count in full from the start, and are only corrected.
TEXT_RIDGE = 100.0
TOLERANCE, CLOSE_TOLERANCE = 1e-4, 2e-5
# Most steps of a fit only share effects out among overlapping terms, which fewer rows do as well.
THIN_FROM, THINNING = 100_000, 8
MAX_PAIR_CELLS = 12_000
MAX_PAIRS = 60
TYPICAL_ROWS = 5000

LOOK_UP = [
    make_node("Split", ["x", "widths"], ["codes", "numbers"], axis=1),
    make_node("Cast", ["codes"], ["whole"], to=TensorProto.INT32),
    make_node("MatMul", ["whole", "strides"], ["within"]),
    make_node("Add", ["within", "offsets"], ["cells"]),
    make_node("Gather", ["table", "cells"], ["effects"]),  # (rows, terms, types)
    make_node("Gemm", ["numbers", "slopes", "bias"], ["of_numbers"]),
]
SUM = [
    make_node("ReduceSum", ["effects", "terms"], ["of_levels"], keepdims=0),
    make_node("Add", ["of_levels", "of_numbers"], ["scores"]),
]
CREDIT = [
    make_node("MatMul", ["credit", "effects"], ["credited"]),  # (rows, attributes, types)
    make_node("Flatten", ["credited"], ["of_levels"]),
    make_node("Add", ["of_levels", "of_numbers"], ["contributions"]),
]


@dataclass(frozen=True)
class Solution:
    ridges: dict[str, float]
    # (cells, types), with a row for every level and pair, and (numbers, types).
    table: Array
    slopes: Array
    bias: Array


class Problem:
    def __init__(self, request: FitRequest) -> None:
        self.request, self.keys, self.started = request, len(request.levels), time.perf_counter()
        self.strides, self.sizes = _terms(request.levels)
        self.offsets = (np.cumsum(self.sizes) - self.sizes).astype(np.int32)
        cells = self.cells(request.train.x)
        # Only the cells that training rows fall in get a coefficient.
        self._used = np.flatnonzero(np.bincount(cells.ravel(), minlength=self.sizes.sum()))
        position = np.zeros(self.sizes.sum(), np.int32)
        position[self._used] = np.arange(len(self._used))
        self._design = Design.of(position[cells], len(self._used), request.train.x[:, self.keys :])

    def cells(self, x: Array) -> Array:
        """(rows, terms)"""
        return np.asarray(x[:, : self.keys].astype(np.int32) @ self.strides + self.offsets)

    def late(self) -> bool:
        return time.perf_counter() - self.started > self.request.time_limit

    def solve(self, ridges: dict[str, float], near: Solution | None = None) -> Solution:
        request, train, used = self.request, self.request.train, self._used
        if near is None and len(train.y) >= THIN_FROM:
            near = Problem(replace(request, train=train[::THINNING])).solve(ridges)
        ridge = np.concatenate(
            [
                ridges["level_ridge"] * np.where(used < sum(request.levels), 1, PAIR),
                np.full(self._design.numbers.shape[1] - request.text, ridges["number_ridge"]),
                np.full(request.text, TEXT_RIDGE),
            ]
        )
        weights, bias = regress(
            self._design,
            train.y,
            train.weight,
            ridge[:, None],
            request.classes,
            self.late,
            request.head_start(train),
            tolerance=TOLERANCE if len(train.y) <= MAX_ROWS_TO_CHOOSE else CLOSE_TOLERANCE,
            near=np.vstack([near.table[used], near.slopes]) if near else None,
        )
        table = np.zeros((self.sizes.sum(), request.classes), np.float32)
        table[used] = weights[: len(used)]
        return Solution(ridges, table, weights[len(used) :], bias)

    def losses(self, solution: Solution, rows: Examples) -> Array:
        design = Design.of(self.cells(rows.x), len(solution.table), rows.x[:, self.keys :])
        scores = design.scores(np.vstack([solution.table, solution.slopes])) + solution.bias
        said = softmax(scores + self.request.head_start(rows))
        return np.asarray(-log(of_types(said, rows.y)) * rows.weight)


def fit(request: FitRequest, folder: Path) -> Fitted:
    problem = Problem(request)
    solution = problem.solve(RIDGES | request.chosen)
    if request.validation and len(request.train.y) <= MAX_ROWS_TO_CHOOSE:
        solution = _weakened(problem, solution, request.validation)
    notes = [notice("time-limit", seconds=request.time_limit)] if problem.late() else []
    seconds = time.perf_counter() - problem.started
    _store(problem, solution, folder)
    return Fitted(seconds, solution.ridges, notes=notes)


def _weakened(problem: Problem, best: Solution, validation: Examples) -> Solution:
    """Each ridge gives way for as long as validation rows gain more than a standard error."""
    for name in reversed(RIDGES):
        for _ in range(MAX_STEPS):
            other = problem.solve(best.ridges | {name: best.ridges[name] / WEAKER}, best)
            gain = problem.losses(best, validation) - problem.losses(other, validation)
            if gain.mean() <= gain.std() / np.sqrt(len(gain)):
                break
            best = other
    return best


def _store(problem: Problem, solution: Solution, folder: Path) -> None:
    request, keys, strides, table = problem.request, problem.keys, problem.strides, solution.table
    slopes = solution.slopes + request.text_sum[keys:]
    lookup = {
        "widths": np.array([keys, len(slopes)], np.int64),
        "strides": strides,
        "offsets": problem.offsets,
        "table": table,
    }
    own = {"slopes": slopes, "bias": solution.bias, "terms": np.array([1], np.int64)}
    write_graph(folder, request, [*LOOK_UP, *SUM], lookup | own)
    if request.sources is not None:
        sources = with_rest(request.sources)
        # (attributes, terms): a pair's effect is shared equally.
        credit = sources[:keys].T @ np.float32((strides > 0) / (strides > 0).sum(axis=0))
        slopes = by_attribute(slopes, sources[keys:])
        some = request.train.x[evenly(len(request.train.y), TYPICAL_ROWS)]
        typical = (credit @ table[problem.cells(some)].mean(axis=0)).ravel()
        # A text is measured against a blank one.
        plain = len(slopes) - request.text
        typical += some[:, keys : keys + plain].mean(axis=0) @ slopes[:plain]
        typical[-request.classes :] -= (
            typical.reshape(-1, request.classes).sum(axis=0) + solution.bias
        )
        own = {"slopes": slopes, "bias": -typical, "credit": credit}
        write_contributions(folder, request, [*LOOK_UP, *CREDIT], lookup | own)


def _terms(levels: tuple[int, ...]) -> tuple[Array, Array]:
    """Each key alone, then pairs of keys. `codes @ strides` numbers a row's cell in each term."""
    pairs = sorted(
        (levels[first] * levels[second], first, second)
        for first, second in itertools.combinations(range(len(levels)), 2)
    )
    pairs = [pair for pair in pairs[:MAX_PAIRS] if pair[0] <= MAX_PAIR_CELLS]
    strides = np.eye(len(levels), len(levels) + len(pairs), dtype=np.int32)
    for term, (_, first, second) in enumerate(pairs, start=len(levels)):
        strides[[first, second], term] = levels[second], 1
    return strides, np.array([*levels, *(size for size, _, _ in pairs)], np.int32)
