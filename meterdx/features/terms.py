"""Cuts texts in any language into terms: words, and pairs of neighbouring words.

In a script without spaces each character counts as a word, so the pairs hold its real words. An
alarm code is a word like any other. Terms are known by a hash that is computed here, so a stored
champion holds none of their letters and depends on no library's hashing.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from meterdx.features.shape import Wording
from meterdx.scoring.probability import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The hash is part of the stored format: never change it.
BASE, PAIR, PIECE = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], "u8")
GAP = ord(" ")
# Bounds the memory of reading many long texts.
CHUNK_TEXTS, CHUNK_CHARACTERS = 20_000, 1_000_000


@dataclass(frozen=True)
class Terms:
    # (texts, distinct terms). Its entries are in reading order, and a term may come twice.
    said: csr_array
    # Per entry, the place of its first character in its text, and of the one after its last.
    start: Array
    end: Array
    # Each distinct term's features: itself, and for a word its pieces, which other forms and
    # misspellings share. `features[i]` is a hash, and belongs to the term `owners[i]`.
    owners: Array
    features: Array
    is_pair: Array

    @classmethod
    def of(cls, texts: list[str], wording: Wording) -> Self:
        """`texts` come from `readable`."""
        from scipy.sparse import csr_array  # here, because only champions with text need it

        letters, alone = _letters(texts, wording)
        inside = letters != GAP
        joined = inside[:-1] & inside[1:] & ~alone[:-1] & ~alone[1:]
        start = np.flatnonzero(inside[1:] & ~joined) + 1
        end = np.flatnonzero(inside[:-1] & ~joined) + 1
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        edges = np.append(0, (lengths + 2).cumsum()) + 1
        first_words = np.searchsorted(start, edges)
        row = np.repeat(np.arange(len(texts)), np.diff(first_words))
        words = _hashes(letters, end - start)

        # Each word, then its pair with the next, unless more than a space or a mark parts them.
        paired = np.append(start[1:] - end[:-1] <= 1, False)[: len(start)]
        word = np.repeat(np.arange(len(start)), 1 + paired)
        pair = np.append(False, word[1:] == word[:-1])[: len(word)]
        hashes = np.where(pair, (words[word] ^ PAIR) * PAIR + words[word + pair], words[word])
        distinct, term = np.unique(hashes, return_inverse=True)
        example = np.zeros(len(distinct), np.int64)
        example[term] = np.arange(len(term))

        place = np.arange(len(start), dtype=np.float32) - first_words[row].astype(np.float32)
        weight = ((1 + place / wording.opening_words) ** -wording.fading)[word]
        said = csr_array(
            (weight, term.astype(np.int32), np.searchsorted(word, first_words).astype(np.int32)),
            (len(texts), len(distinct)),
        )
        whole = np.flatnonzero(~pair[example] & ((end - start)[word[example]] > 1))
        spelled = word[example[whole]]
        owners, pieces = _pieces(letters, start[spelled], end[spelled], wording)
        return cls(
            said,
            start=(start - edges[row])[word],
            end=(end - edges[row])[word + pair],
            owners=np.concatenate([np.arange(len(distinct)), whole[owners]]),
            features=np.concatenate([distinct, pieces]),
            is_pair=pair[example],
        )

    def made_of(self, known: Array) -> csr_array:
        """(distinct terms, known features), for the sorted hashes of the known features."""
        from scipy.sparse import csr_array

        column = np.searchsorted(known, self.features)
        found = np.flatnonzero(column < len(known))
        found = found[known[column[found]] == self.features[found]]
        at = self.owners[found].astype(np.int32), column[found].astype(np.int32)
        return csr_array((np.ones(len(found), np.float32), at), (len(self.is_pair), len(known)))


def readable(texts: pl.Series, wording: Wording) -> list[str]:
    """The part of each text that is read, and that reasons quote from."""
    most = wording.characters
    return [unicodedata.normalize("NFC", (text or "")[:most]) for text in texts.to_list()]


def in_chunks(texts: pl.Series, wording: Wording) -> Iterator[list[str]]:
    """Readable texts, a few at a time. No texts are one empty chunk."""
    for first in range(0, len(texts) or 1, CHUNK_TEXTS):
        some = readable(texts.slice(first, CHUNK_TEXTS), wording)
        parts = sum(map(len, some)) // CHUNK_CHARACTERS + 1
        yield from (
            some[len(some) * n // parts : len(some) * (n + 1) // parts] for n in range(parts)
        )


def _letters(texts: list[str], wording: Wording) -> tuple[Array, Array]:
    """All texts' characters in a row, two gaps apart, and which of them are words by themselves."""
    points = np.frombuffer(f" {'  '.join(texts)} ".encode("utf-32-le"), np.uint32)
    table = np.zeros(points.max() + 1, np.uint32)
    table[points] = 1
    met = np.flatnonzero(table)
    table[met] = [_folded(point) for point in met.tolist()]
    alone = np.zeros(len(table), bool)
    alone[met] = np.searchsorted(wording.unspaced, table[met], side="right") % 2
    return table[points], alone[points]


@cache
def _folded(point: int) -> int:
    """A letter, mark or digit without its case and width. Anything else is a gap."""
    letter = unicodedata.normalize("NFKC", chr(point)).casefold()[0]
    return ord(letter) if unicodedata.category(letter)[0] in "LMN" else GAP


def _within(lengths: Array) -> Array:
    """0, 1, 2, ... up to each length in turn."""
    return np.asarray(np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths))


def _hashes(letters: Array, lengths: Array) -> Array:
    powers = np.full(lengths.max(initial=0), BASE).cumprod()
    terms = letters[letters != GAP] * powers[_within(lengths)]
    return np.add.reduceat(terms, lengths.cumsum() - lengths)


def _pieces(letters: Array, start: Array, end: Array, wording: Wording) -> tuple[Array, Array]:
    """Every run of a few characters in each word, with a gap before and after it."""
    lengths = end - start + 2
    owner, place = np.repeat(np.arange(len(start)), lengths), _within(lengths)
    left = lengths[owner] - place
    padded = np.where((place == 0) | (left == 1), GAP, letters[start[owner] + place - 1])
    hashes, owners, pieces = np.full(len(padded), PIECE), [], []
    for size in range(1, max(wording.pieces) + 1):
        hashes = (hashes + np.roll(padded, 1 - size)) * BASE
        if size in wording.pieces:
            owners.append(owner[left >= size])
            pieces.append(hashes[left >= size])
    return np.concatenate(owners), np.concatenate(pieces)
