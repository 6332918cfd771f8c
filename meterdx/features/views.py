"""The three matrices that models read, each built from the same encoded records."""

from dataclasses import dataclass

import numpy as np

from meterdx import schema
from meterdx.features.encoder import AGE, BLANK, COMMISSIONED, FAULT_DAY, Encoded, Encoder
from meterdx.scoring.probability import Array

# How many rows to build at a time when scoring.
CHUNK = 4096


@dataclass(frozen=True)
class Matrix:
    x: Array
    # The widths of the leading one-hot blocks; in the codes view, each leading column's levels.
    blocks: tuple[int, ...] = ()
    levels: tuple[int, ...] = ()


def build(view: schema.View, encoder: Encoder, encoded: Encoded) -> Matrix:
    if view == "codes":
        return _codes(encoder, encoded)
    if view == "wide":
        keys = [key for key in encoder.levels if key != schema.ASSET]
        return _one_hot(
            encoder, encoded, keys, encoder.shape.wide_width, [], [encoded.ranks, encoded.earlier]
        )
    names = list(encoder.scales)
    flags = [
        encoded.ranks[:, [names.index(name)]] == BLANK
        for name in (COMMISSIONED, *encoder.numeric)
        if name in encoder.with_blanks
    ]
    numeric = encoded.ranks[:, [names.index(name) for name in encoder.numeric]]
    numbers = [encoded.calendar, np.where(numeric == BLANK, 0.5, numeric)]
    return _one_hot(encoder, encoded, encoder.categorical, encoder.max_width, flags, numbers)


def own_columns(encoder: Encoder, keys: list[str], width: int) -> list[tuple[int, int]]:
    """Per key, how many levels get a column of their own, and how many columns it has in all.

    The commonest levels of all keys fill the width. A key's other levels share one more column,
    and unseen values go there too. Where no level is left over, an unseen value is all zeros.
    """
    records = [encoder.counts[key][1:].sum(axis=1) for key in keys]
    owner = np.repeat(np.arange(len(keys)), [len(each) for each in records])
    pooled = np.concatenate([np.zeros(0), *records])
    commonest = np.argsort(-pooled, kind="stable")[: max(width - len(keys), 0)]
    commonest = commonest[pooled[commonest] >= encoder.shape.min_level_records]
    own = np.bincount(owner[commonest], minlength=len(keys)).tolist()
    return [(count, count + (count < len(each))) for count, each in zip(own, records, strict=True)]


def _one_hot(
    encoder: Encoder,
    encoded: Encoded,
    keys: list[str],
    width: int,
    flags: list[Array],
    numbers: list[Array],
) -> Matrix:
    layout = own_columns(encoder, keys, width)
    tail = np.hstack([*flags, *numbers], dtype=np.float32)
    head = sum(columns for _, columns in layout)
    x = np.zeros((len(tail), head + tail.shape[1]), np.float32)
    x[:, head:] = tail
    start = 0
    for key, (own, columns) in zip(keys, layout, strict=True):
        code = encoded.codes[:, list(encoder.levels).index(key)]
        column = np.where((code >= 1) & (code <= own), code - 1, own)
        rows = np.flatnonzero(column < columns)
        x[rows, start + column[rows]] = 1
        start += columns
    return Matrix(x, blocks=(*(columns for _, columns in layout), *[1] * len(flags)))


def _codes(encoder: Encoder, encoded: Encoded) -> Matrix:
    names, pieces, bands = list(encoder.scales), encoder.shape.ramps, encoder.shape.age_bands
    age = encoded.ranks[:, [names.index(AGE)]]
    band = np.where(age == BLANK, bands, np.minimum(age * bands // 1, bands - 1))
    # A line through the fault date would carry the last weeks' chance into the future.
    ranks = np.delete(encoded.ranks, names.index(FAULT_DAY), axis=1)[:, :, None]
    ramps = np.clip(ranks * pieces - np.arange(pieces, dtype=np.float32), 0, 1) - 0.5
    ramps *= ranks != BLANK
    parts = [encoded.codes, band, ramps.reshape(len(ranks), -1), ranks[:, :, 0] == BLANK]
    levels = (*(len(levels) + 1 for levels in encoder.levels.values()), bands + 1)
    return Matrix(np.hstack(parts, dtype=np.float32), levels=levels)
