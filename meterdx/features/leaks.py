"""Texts that were written or rewritten once the fault type was known.

A model would score well on them and be of no use on open faults. So a column that leaks is read
only where the history holds it as it stood while the fault was open.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.features.text import Text
from meterdx.history.merged import REWRITTEN
from meterdx.scoring.probability import Array, log, shares, softmax
from meterdx.wording import Notice, notice

MIN_ROWS, MAX_ROWS = 10, 3000
# By how much blanks must be commoner among open faults.
BLANKER = 0.5
OFTEN_REWRITTEN = 0.1
# How much more doubt the open faults' texts may leave, as a share of the doubt without any text.
# Wording drifts, so the first is generous. The second holds once texts are known to be rewritten.
MORE_DOUBT, MORE_DOUBT_IF_REWRITTEN = 0.25, 0.1


def find_leaks(
    confirmed: pl.DataFrame, still_open: pl.DataFrame, columns: Iterable[str], classes: int
) -> dict[str, Notice]:
    """`confirmed` has numbered fault types. Both are in date order."""
    found = {name: _leak(confirmed, still_open[name], classes) for name in columns}
    return {name: sign for name, sign in found.items() if sign}


def without_leaks(records: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    return records.with_columns(
        pl.when(_rewritten(records, name).is_not_null()).then(name) for name in columns
    )


def _rewritten(records: pl.DataFrame, name: str) -> pl.Series:
    """Whether each text changed on confirmation. Null if the fault was never seen open."""
    never_open = pl.repeat(None, records.height, dtype=pl.Boolean, eager=True)
    return records.get_column(REWRITTEN + name, default=never_open)


def _leak(confirmed: pl.DataFrame, open_texts: pl.Series, classes: int) -> Notice | None:
    name = open_texts.name
    rewritten = _rewritten(confirmed, name)
    share = rewritten.sum() / max(rewritten.count(), MIN_ROWS)
    if rewritten.count() >= MIN_ROWS and share < OFTEN_REWRITTEN:
        return None
    suspects = confirmed.select(name, schema.TYPE_NUMBER).filter(rewritten.is_null()).tail(MAX_ROWS)
    sound = pl.concat([confirmed[name].filter(rewritten.is_not_null()), open_texts]).tail(MAX_ROWS)
    if min(suspects[name].count(), len(sound)) < MIN_ROWS:
        return None

    blank, usually = (each.null_count() / len(each) for each in (sound, suspects[name]))
    if blank - usually >= BLANKER * (1 - usually) and blank - usually > 1.5 / np.sqrt(len(sound)):
        return notice("text-only-confirmed", column=name, open=blank, confirmed=usually)
    gap, error = _more_doubt(suspects, sound, classes)
    if rewritten.count() >= MIN_ROWS:
        harmless = gap + error < MORE_DOUBT_IF_REWRITTEN
        return None if harmless else notice("text-rewritten", column=name, share=share)
    return notice("text-tells-more", column=name) if gap > max(MORE_DOUBT, 3 * error) else None


def _more_doubt(suspects: pl.DataFrame, sound: pl.Series, classes: int) -> tuple[float, float]:
    """How much less sure a model of the suspects is of sound texts, and the standard error.

    Some types stay open longer and some are harder to tell, so like is compared with like.
    """
    types = suspects[schema.TYPE_NUMBER].to_numpy()
    text, usual = Text.fit(suspects.select(sound.name), types, classes), shares(types, classes)
    own = _doubt(softmax(text.of_training_rows() + log(usual)))
    odds, mix = text.odds(sound.to_frame()), usual
    for _ in range(20):
        mix = (softmax(odds + log(mix)).sum(axis=0) + usual) / (len(odds) + 1)
    by_type = (np.bincount(types, own, classes) + own.mean()) / (
        np.bincount(types, None, classes) + 1
    )
    theirs, whole = _doubt(softmax(odds + log(usual))), _doubt(usual)
    error = np.sqrt(max(theirs.var(), own.var()) / len(theirs) + own.var() / len(own))
    return float((theirs.mean() - mix @ by_type) / whole), float(error / whole)


def _doubt(probabilities: Array) -> Array:
    return np.asarray(-(probabilities * log(probabilities)).sum(axis=-1))
