"""Sudden changes in the mix of faults, as offsets that models learn on top of.

A model that had to explain a new or surging type itself would credit the season or the newest
batches with it, and lose the type again as soon as those pass.
"""

from itertools import pairwise

import numpy as np

from meterdx.features.encoder import FAULT_DAY, Encoded, Encoder
from meterdx.features.sampling import evenly
from meterdx.scoring.current_mix import sudden_changes
from meterdx.scoring.probability import Array

MAX_ROWS = 20_000
# A jump too young to show among these is still in the current mix, which thins no recent row.
MAX_SEARCHED = 250_000
# Prior precisions: of an attribute's effect, of a jump in a type that took part, and in another.
RIDGE, TOOK_PART, STAYED = 10.0, 0.05, 100.0


def before_jumps(encoder: Encoder, rows: Encoded, types: Array, offset: Array) -> Array:
    """(rows, types): how the log odds differed from today's, for training rows in date order.

    The jumps are fitted together with the attributes, which keep whatever they explain better.
    """
    searched = evenly(len(types), MAX_SEARCHED)
    found = sudden_changes(types[searched], offset[searched])
    changes = {int(searched[at]): took_part for at, took_part in found.items()}
    if not changes:
        return np.zeros_like(offset)
    from meterdx.models.regression import Design, regress  # here, as it needs SciPy

    earlier = (np.arange(len(types))[:, None] < list(changes)).astype(np.float32)
    edges = [0, *sorted(changes), len(types)]
    some = np.concatenate([a + evenly(b - a, MAX_ROWS // len(changes)) for a, b in pairwise(edges)])
    ranks = np.delete(rows.ranks[some], list(encoder.scales).index(FAULT_DAY), axis=1)
    sizes = np.array([1, *(len(levels) + 1 for levels in encoder.levels.values())])
    cells = np.pad(rows.codes[some], ((0, 0), (1, 0))) + np.cumsum(sizes) - sizes
    numbers = np.hstack([2 * ranks, earlier[some]])
    design = Design.of(cells.astype(np.int32), sizes.sum(), numbers - numbers.mean(axis=0))
    ridge = np.full((sizes.sum() + numbers.shape[1], offset.shape[1]), RIDGE)
    ridge[0], ridge[-len(changes) :] = TOOK_PART, np.where([*changes.values()], TOOK_PART, STAYED)
    weight = np.ones(len(some), np.float32)
    weights, _ = regress(design, types[some], weight, ridge, offset.shape[1], offset=offset[some])
    return np.asarray(earlier @ weights[-len(changes) :])
