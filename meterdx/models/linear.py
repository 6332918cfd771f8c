"""Ridge logistic regression on every level, on pairs of levels, and on piecewise-linear numbers."""

import itertools
import time
from pathlib import Path

import numpy as np
from onnx import TensorProto
from onnx.helper import make_node

from meterdx.features.sampling import evenly
from meterdx.models.contract import FitRequest, Fitted
from meterdx.models.graph import by_attribute, write_contributions, write_graph
from meterdx.models.regression import Design, regress
from meterdx.scoring.probability import Array
from meterdx.wording import notice

# Prior precisions of the coefficients: a pair needs more evidence than a single level.
RIDGE = 7.0
PAIR_RIDGE = 80.0
NUMBER_RIDGE = 60.0
# The texts' log odds count in full from the start, and are only corrected.
TEXT_RIDGE = 100.0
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


def fit(request: FitRequest, folder: Path) -> Fitted:
    started = time.perf_counter()
    keys = len(request.levels)
    strides, sizes = _terms(request.levels)
    offsets = np.cumsum(sizes) - sizes
    cells = request.train.x[:, :keys].astype(np.int32) @ strides + offsets  # (rows, terms)
    numbers = request.train.x[:, keys:]

    # Only the cells that training rows fall in get a coefficient.
    used = np.flatnonzero(np.bincount(cells.ravel(), minlength=sizes.sum()))
    position = np.zeros(sizes.sum(), np.int32)
    position[used] = np.arange(len(used))
    design = Design.of(position[cells], len(used), numbers)
    ridge = np.where(used < sum(request.levels), RIDGE, PAIR_RIDGE)
    plain = numbers.shape[1] - request.text
    ridge = np.concatenate([ridge, np.full(plain, NUMBER_RIDGE), np.full(request.text, TEXT_RIDGE)])

    def late() -> bool:
        return time.perf_counter() - started > request.time_limit

    types, weight, known = request.train.y, request.train.weight, request.head_start(request.train)
    weights, bias = regress(design, types, weight, ridge[:, None], request.classes, late, known)
    notes = [notice("time-limit", seconds=request.time_limit)] if late() else []
    seconds = time.perf_counter() - started

    table = np.zeros((sizes.sum(), request.classes), np.float32)
    table[used] = weights[: len(used)]
    slopes = weights[len(used) :] + request.text_sum[keys:]
    lookup = {
        "widths": np.array([keys, numbers.shape[1]], np.int64),
        "strides": strides,
        "offsets": offsets.astype(np.int32),
        "table": table,
    }
    own = {"slopes": slopes, "bias": bias, "terms": np.array([1], np.int64)}
    write_graph(folder, request, [*LOOK_UP, *SUM], lookup | own)
    if request.sources is not None:
        # (attributes, terms): a pair's effect is shared equally.
        credit = request.sources[:keys].T @ np.float32((strides > 0) / (strides > 0).sum(axis=0))
        slopes = by_attribute(slopes, request.sources[keys:])
        some = evenly(len(cells), TYPICAL_ROWS)
        typical = (credit @ table[cells[some]].mean(axis=0)).ravel()
        # A text is measured against a blank one.
        typical += numbers[some, :plain].mean(axis=0) @ slopes[:plain]
        own = {"slopes": slopes, "bias": -typical, "credit": credit}
        write_contributions(folder, request, [*LOOK_UP, *CREDIT], lookup | own)
    return Fitted(seconds, notes=notes)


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
