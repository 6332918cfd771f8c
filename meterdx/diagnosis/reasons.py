"""What weighed most in a diagnosis: first as data, then in words.

An attribute's weight is how far the log odds of the diagnosis would fall without its contribution.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, reduce

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.diagnosis.contributions import Contributions
from meterdx.diagnosis.notes import GAP
from meterdx.diagnosis.predictor import Predictor
from meterdx.features.dates import days, months
from meterdx.features.phrases import telling_phrases
from meterdx.scoring.probability import Array, log
from meterdx.wording import column_title, notice, translations, words
from meterdx.wording.catalogue import ENGLISH

SHOWN = 3
# In log odds. A third reason must weigh this much, and one this far below zero speaks against.
NOTABLE = 0.02
VERDICTS = ("reason-against", "reason-slight", "reason-for")
LABELS = {
    schema.OPERATION_DATE: "reason-age",
    schema.FAULT_DATE: "reason-month",
    schema.ASSET: "reason-asset",
}


@dataclass(frozen=True)
class Reasons:
    attributes: list[str]
    # (rows, attributes): how much each value speaks for the row's diagnosis.
    weights: Array
    # Per text column, each row's best phrases. They are the tickets' own words.
    phrases: dict[str, list[list[str]]]


@dataclass(frozen=True)
class Look:
    """What the champion makes of some records, from one pass over them."""

    probabilities: Array
    # As `Encoder.new_values`.
    new_values: dict[str, pl.Series]
    # From each row's diagnosis, as a number among the predictor's fault types.
    reasons: Callable[[Array], Reasons]


class Explainer:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._encoder = predictor, predictor.encoder
        self._members = {name: Contributions(predictor, name) for name in predictor.card.members}
        read = {*predictor.card.columns, schema.ASSET, schema.FAULT_DATE}
        self._known = [at for at, name in enumerate(self._encoder.attributes) if name in read]
        self.attributes = [self._encoder.attributes[at] for at in self._known]

    def look(self, records: pl.DataFrame) -> Look:
        """For one record up to some thousands: it holds all their contributions at once."""
        encoded, blend = self._encoder.encode(records), self._predictor.card.blend
        said = {name: member.of(encoded) for name, member in self._members.items()}
        probabilities = blend.probabilities({name: own for name, (own, _) in said.items()})
        added = reduce(np.add, (own for _, own in said.values()))

        def reasons(diagnoses: Array) -> Reasons:
            weights = _weights(added, probabilities, np.array(blend.floor), diagnoses)[
                :, self._known
            ]
            return Reasons(self.attributes, weights, self._phrases(records, weights, diagnoses))

        return Look(probabilities, self._encoder.new_values(records, encoded), reasons)

    def importance(
        self, records: pl.DataFrame, headers: dict[str, str], language: str
    ) -> dict[str, float]:
        """Each attribute's mean weight, for or against, largest first. It quotes no text."""
        look = self.look(records)
        found = look.reasons(self._predictor.rule.diagnose(look.probabilities))
        means = zip(np.abs(found.weights).mean(axis=0).tolist(), self.attributes, strict=True)
        return {label(name, headers, language): mean for mean, name in sorted(means, reverse=True)}

    def _phrases(
        self, records: pl.DataFrame, weights: Array, diagnoses: Array
    ) -> dict[str, list[list[str]]]:
        phrases = {}
        if text := self._encoder.text:
            for name, lexicon in text.lexicons.items():
                sign = np.where(weights[:, self.attributes.index(name)] <= -NOTABLE, -1, 1)
                wording = text.links.wording
                phrases[name] = telling_phrases(lexicon, wording, records[name], diagnoses, sign)
        return phrases


def _weights(added: Array, probabilities: Array, floor: Array, diagnoses: Array) -> Array:
    """`floor` is the part of the probabilities that no attribute moves."""
    chosen = np.eye(len(floor))[diagnoses]
    sides = np.stack([chosen, 1 - chosen], axis=2)  # (rows, types, the diagnosis and the rest)
    movable, fixed = np.maximum(probabilities - floor, 1e-30)[:, :, None] * sides, floor @ sides
    without = np.exp(-np.clip(added, -30, 30)) @ movable  # (rows, attributes, 2)
    without *= (1 - floor.sum()) / (without[:, :, :1] + without[:, :, 1:])
    without, own = log(without + fixed[:, None]), log(probabilities[:, None] @ sides)
    return np.asarray(own[..., 0] - own[..., 1] - without[..., 0] + without[..., 1], np.float32)


def label(attribute: str, headers: dict[str, str], language: str = ENGLISH) -> str:
    if attribute in LABELS:
        return words(notice(LABELS[attribute]), language)
    header = headers.get(attribute, attribute)
    title = column_title(header) if header == attribute and language != ENGLISH else header
    return title if isinstance(title, str) else words(title, language)


def in_words(
    reasons: Reasons,
    records: pl.DataFrame,
    written: pl.DataFrame,
    headers: dict[str, str],
    language: str,
) -> pl.Series:
    """The two or three weightiest attributes of each row, with their values as `written`."""
    titles = tuple(label(name, headers, language) for name in reasons.attributes)
    before, after = _around_values(titles, language)
    values = pl.concat(
        [_values(name, reasons, records, written, language) for name in reasons.attributes]
    )
    rows = np.arange(records.height)[:, None]
    ranked = np.argsort(-reasons.weights, axis=1)[:, :SHOWN]
    weight = reasons.weights[rows, ranked]
    verdict = (ranked * len(VERDICTS) + np.digitize(weight, [-NOTABLE, NOTABLE])).ravel()
    cells = {
        "before": before.gather(verdict),
        "value": values.gather((ranked * len(rows) + rows).ravel()),
        "after": after.gather(verdict),
        "shown": ((weight >= NOTABLE) | (np.arange(weight.shape[1]) < SHOWN - 1)).ravel(),
    }
    value, blank = pl.col("value").str.strip_chars(), words(notice("reason-blank"), language)
    said = pl.concat_str(
        "before", pl.when(value != "").then(value).otherwise(pl.lit(blank)), "after"
    )
    separator = translations(language).pgettext("between the reasons for a diagnosis", "; ")
    each = pl.DataFrame(cells).select(pl.when("shown").then(said)).to_series()
    return each.reshape(weight.shape).arr.join(separator)


@lru_cache(32)
def _around_values(titles: tuple[str, ...], language: str) -> tuple[pl.Series, pl.Series]:
    """What stands before a value and after it, for each attribute and verdict."""
    sentences = (
        words(notice(verdict, attribute=title.replace(GAP, ""), value=GAP), language)
        for title in titles
        for verdict in VERDICTS
    )
    before, after = zip(*(each.split(GAP) for each in sentences), strict=True)
    return pl.Series(before), pl.Series(after)


def _values(
    name: str, reasons: Reasons, records: pl.DataFrame, written: pl.DataFrame, language: str
) -> pl.Series:
    if name == schema.FAULT_DATE:
        return _months(language).gather(
            pl.Series(months(records[name]) - 1, nan_to_null=True).cast(pl.UInt32)
        )
    if name == schema.OPERATION_DATE:
        years = (days(records[schema.FAULT_DATE]) - days(records[name])) / 365.25
        return pl.Series(years.round(1), nan_to_null=True).cast(pl.String)
    if name not in reasons.phrases:
        return written[name].cast(pl.String)
    nothing = words(notice("reason-no-phrase"), language)
    quotes = [
        " ".join(f"“{'” “'.join(phrases)}”".split()) if phrases else text and nothing
        for phrases, text in zip(reasons.phrases[name], records[name].to_list(), strict=True)
    ]
    return pl.Series(quotes, dtype=pl.String)


@cache
def _months(language: str) -> pl.Series:
    from babel.dates import get_month_names

    names = get_month_names("wide", "stand-alone", language)
    return pl.Series([names[month] for month in range(1, 13)])
