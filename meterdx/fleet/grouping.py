"""Numbering groups of rows, and adding up by them."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse

from meterdx.scoring.probability import Array


def number(frame: pl.DataFrame, columns: Sequence[str]) -> tuple[Array, Array]:
    """Each row's group, numbered in no particular order, and one row of each group."""
    if not columns:
        return np.zeros(frame.height, np.int32), np.zeros(1, np.int32)
    ranks = frame.select(columns).hash_rows().rank("dense").cast(pl.Int32)
    codes = (ranks - 1).to_numpy()
    examples = np.empty(codes.max() + 1, np.int32)
    examples[codes] = np.arange(len(codes), dtype=np.int32)
    return codes, examples


def table(rows: Array, months: Array, counts: Array, shape: tuple[int, int]) -> Array:
    cells = rows.astype(np.int64) * shape[1] + months
    return np.bincount(cells, counts, shape[0] * shape[1]).astype(float, copy=False).reshape(shape)


def summing(groups: Array) -> sparse.csr_array:
    """The matrix that adds up rows by group."""
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
