"""The words of a text that counted most for a fault type, as the text spells them."""

import numpy as np
import polars as pl

from meterdx.features.lexicon import Lexicon
from meterdx.features.shape import Wording
from meterdx.features.terms import Terms, in_chunks
from meterdx.scoring.probability import Array

# A word is quoted if it counts this much beside its text's weightiest.
TELLING = 0.3
MAX_CHARACTERS = 60


def telling_phrases(
    lexicon: Lexicon, wording: Wording, texts: pl.Series, types: Array, sign: Array
) -> list[list[str]]:
    """Each text's best phrases, best first. Where `sign` is -1, those that speak against."""
    found: list[list[str]] = []
    for some in in_chunks(texts, wording):
        rows = slice(len(found), len(found) + len(some))
        spans = _spans(lexicon, Terms.of(some, wording), types[rows], sign[rows])
        for text, (start, end, next_start, next_end) in zip(some, spans.tolist(), strict=True):
            best, second = text[start:end], text[next_start:next_end]
            found.append([best, second] if second not in best else [best] if best else [])
    return found


def _spans(lexicon: Lexicon, terms: Terms, types: Array, sign: Array) -> Array:
    """Per text, the start and end of its best phrase, and of its next."""
    said, spans = terms.said, np.zeros((2, 2, len(types)), np.int64)
    row = np.repeat(np.arange(len(types)), np.diff(said.indptr))
    scores = terms.made_of(lexicon.features) @ lexicon.weights
    entries = said.data * scores[said.indices, types[row]] * sign[row]

    # A pair's entry stands between those of its two words, which share it.
    pair = terms.is_pair[said.indices]
    half, word = entries * pair / 2, np.flatnonzero(~pair)
    value = (entries + np.roll(half, 1) + np.roll(half, -1))[word]
    row, start, end = row[word], terms.start[word], terms.end[word]
    follows = np.roll(pair, 1)[word]
    leads = np.roll(follows, -1)

    best = np.zeros(len(types), np.float32)
    np.maximum.at(best, row, value.astype(np.float32))
    quoted = value > TELLING * best[row]
    # One character is no phrase, and one weak word does not end one.
    lone = (
        quoted & (end - start == 1) & ~(np.roll(quoted, 1) & follows | np.roll(quoted, -1) & leads)
    )
    quoted |= np.roll(lone, 1) & follows | np.roll(lone, -1) & leads
    quoted |= np.roll(quoted, 1) & follows & np.roll(quoted, -1) & leads
    first = np.flatnonzero(quoted & ~(np.roll(quoted, 1) & follows))
    last = np.flatnonzero(quoted & ~(np.roll(quoted, -1) & leads))
    worth = np.add.reduceat(np.maximum(value, 0) * quoted, first)
    stop = np.minimum(end[last], start[first] + MAX_CHARACTERS)

    for span in spans:
        best[:] = 0
        np.maximum.at(best, row[first], worth.astype(np.float32))
        chosen = np.flatnonzero((worth > 0) & (worth.astype(np.float32) == best[row[first]]))
        span[:, row[first[chosen]]] = start[first[chosen]], stop[chosen]
        worth[chosen] = 0
    return spans.reshape(4, -1).T
