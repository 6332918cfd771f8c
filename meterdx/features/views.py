"""The three matrices that models read, each built from the same encoded records."""

from dataclasses import dataclass, field

import numpy as np

from meterdx import schema
from meterdx.features.encoder import (
    AGE,
    BLANK,
    COMMISSIONED,
    FAMILY,
    FAULT_DAY,
    SEASON,
    UNSEEN,
    Encoded,
    Encoder,
)
from meterdx.scoring.probability import Array, softmax

# How many rows to build at a time when scoring.
CHUNK = 4096
# The attribute behind each of the encoder's own columns. The fault day has none: it stands for
# drift in the whole fleet, and says nothing about one record.
SOURCES = {
    FAMILY: "manufacturer",
    **dict.fromkeys((AGE, COMMISSIONED), schema.OPERATION_DATE),
    **dict.fromkeys(SEASON, schema.FAULT_DATE),
}

# Some columns of a matrix, shared equally and in order among the named columns of the encoder.
Columns = tuple[Array, list[str]]


@dataclass(frozen=True)
class Matrix:
    x: Array
    # The widths of the leading one-hot blocks; in the codes view, each leading column's levels.
    blocks: tuple[int, ...] = ()
    levels: tuple[int, ...] = ()
    # How many of the last columns are the texts' log odds.
    text: int = 0
    # (columns, the encoder's attributes): 1 where a column was made from an attribute.
    sources: Array = field(default_factory=lambda: np.zeros((0, 0)))


def build(view: schema.View, encoder: Encoder, encoded: Encoded) -> Matrix:
    return {"paper": _paper, "wide": _wide, "codes": _codes}[view](encoder, encoded)


def typical(view: schema.View, encoder: Encoder, classes: int) -> Matrix:
    """One row that stands for no record in particular: unseen levels, middling numbers, no text."""
    lifts = np.tile([*[1.0] * classes, 0.0], (1, len(encoder.large_keys)))
    encoded = Encoded(
        np.full((1, len(encoder.levels)), UNSEEN),
        np.full((1, len(encoder.scales)), 0.5),
        np.full((1, 3), 0.5),
        lifts,
        np.zeros((1, len(encoder.texts) * classes)),
    )
    matrix = build(view, encoder, encoded)
    if view == "paper":
        # A network is smooth, so it is best given each level's share.
        blocks = np.hsplit(matrix.x, np.cumsum(matrix.blocks))
        for key, block in zip(encoder.categorical, blocks, strict=False):
            records = encoder.level_records[key]
            block[0] = np.add.reduceat(records, np.arange(block.shape[1])) / records.sum()
    return matrix


def _paper(encoder: Encoder, encoded: Encoded) -> Matrix:
    def ranks(names: list[str]) -> Array:
        return encoded.ranks[:, [list(encoder.scales).index(name) for name in names]]

    flagged = [name for name in (COMMISSIONED, *encoder.numeric) if name in encoder.with_blanks]
    numeric = ranks(encoder.numeric)
    tail = [
        (ranks(flagged) == BLANK, flagged),
        (encoded.calendar, [COMMISSIONED, SEASON[0], AGE]),
        (np.where(numeric == BLANK, 0.5, numeric), encoder.numeric),
    ]
    if encoder.texts and encoder.text_in_paper_view:
        odds = np.hsplit(encoded.text, len(encoder.texts))
        tail.append((np.hstack([softmax(each) for each in odds]), encoder.texts))
    x, blocks, sources = _one_hot(encoder, encoded, encoder.categorical, encoder.max_width, tail)
    return Matrix(x, blocks=(*blocks, *[1] * len(flagged)), sources=sources)


def _wide(encoder: Encoder, encoded: Encoded) -> Matrix:
    keys = [key for key in encoder.levels if key != schema.ASSET]
    tail = [
        (encoded.ranks, list(encoder.scales)),
        (encoded.earlier, encoder.large_keys),
        (encoded.text, encoder.texts),
    ]
    x, blocks, sources = _one_hot(encoder, encoded, keys, encoder.shape.wide_width, tail)
    return Matrix(x, blocks=blocks, text=encoded.text.shape[1], sources=sources)


def _codes(encoder: Encoder, encoded: Encoded) -> Matrix:
    names, pieces, bands = list(encoder.scales), encoder.shape.ramps, encoder.shape.age_bands
    age = encoded.ranks[:, [names.index(AGE)]]
    band = np.where(age == BLANK, bands, np.minimum(np.floor(age * bands), bands - 1))
    # A line through the fault date would carry the last weeks' chance into the future.
    ranks = np.delete(encoded.ranks, names.index(FAULT_DAY), axis=1)
    names.remove(FAULT_DAY)
    ramps = np.repeat(ranks * pieces, pieces, axis=1)
    ramps -= np.tile(np.arange(pieces, dtype=np.float32), len(names)) + 0.5
    np.clip(ramps, -0.5, 0.5, out=ramps)
    ramps *= np.repeat(ranks != BLANK, pieces, axis=1)
    parts = [
        (encoded.codes, list(encoder.levels)),
        (band, [AGE]),
        (ramps, names),
        (ranks == BLANK, names),
        (encoded.text, encoder.texts),
    ]
    levels = (*(len(levels) + 1 for levels in encoder.levels.values()), bands + 1)
    x = np.hstack([values for values, _ in parts], dtype=np.float32)
    return Matrix(x, levels=levels, text=encoded.text.shape[1], sources=_sources(encoder, parts))


def own_columns(encoder: Encoder, keys: list[str], width: int) -> list[tuple[int, int]]:
    """Per key, how many levels get a column of their own, and how many columns it has in all.

    The commonest levels of all keys fill the width. A key's other levels share one more column,
    and unseen values go there too. Where no level is left over, an unseen value is all zeros.
    """
    records = [encoder.level_records[key][:width] for key in keys]
    owner = np.repeat(np.arange(len(keys)), [len(each) for each in records])
    pooled = np.concatenate([np.zeros(0), *records])
    commonest = np.argsort(-pooled, kind="stable")[: max(width - len(keys), 0)]
    commonest = commonest[pooled[commonest] >= encoder.shape.min_level_records]
    own = np.bincount(owner[commonest], minlength=len(keys)).tolist()
    return [(count, count + (count < len(each))) for count, each in zip(own, records, strict=True)]


def _one_hot(
    encoder: Encoder, encoded: Encoded, keys: list[str], width: int, tail: list[Columns]
) -> tuple[Array, tuple[int, ...], Array]:
    layout = own_columns(encoder, keys, width)
    blocks = tuple(columns for _, columns in layout)
    numbers = np.hstack([values for values, _ in tail], dtype=np.float32)
    x = np.zeros((len(numbers), sum(blocks) + numbers.shape[1]), np.float32)
    x[:, sum(blocks) :] = numbers
    start, head = 0, []
    for key, (own, columns) in zip(keys, layout, strict=True):
        code = encoded.codes[:, list(encoder.levels).index(key)]
        column = np.where((code >= 1) & (code <= own), code - 1, own)
        rows = np.flatnonzero(column < columns)
        x[rows, start + column[rows]] = 1
        head.append((x[:, start : start + columns], [key]))
        start += columns
    return x, blocks, _sources(encoder, [*head, *tail])


def _sources(encoder: Encoder, parts: list[Columns]) -> Array:
    named = [(name, values.shape[1] // len(names)) for values, names in parts for name in names]
    attributes = encoder.attributes
    own = [[SOURCES.get(name, name) == each for each in attributes] for name, _ in named]
    return np.repeat(np.array(own, np.float32), [count for _, count in named], axis=0)
