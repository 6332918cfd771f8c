"""The order in which rows are learned."""

import math

import numpy as np
from numpy.typing import NDArray


def shuffled_batches(rows: int, size: int, random: np.random.Generator) -> NDArray[np.int64]:
    """One epoch as (steps, size) row numbers.

    The last batch is filled up from the first, because a compiled step has one shape.
    """
    return np.resize(random.permutation(rows), (math.ceil(rows / size), size))
