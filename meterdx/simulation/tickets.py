"""What a ticket adds to a simulated record: its number, an address, symptoms and alarm codes.

Symptoms and codes are drawn from the true fault type, so each comes with its log likelihoods:
(rows, fault types).
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from meterdx.scoring.probability import Array
from meterdx.simulation import phrases
from meterdx.simulation.phrases import Language, Saying

ADDRESS, SYMPTOM, ALARM_CODES = "address", "symptom", "alarm_codes"
# The chances that a remark is typical of the fault, vague, or about anything at all.
TYPICAL, VAGUE, STRAY = 0.5, 0.3, 0.2
# The chances that a ticket makes no remark, one, or two.
REMARKS = (0.08, 0.52, 0.4)
TYPICAL_ALARM, STRAY_ALARM = 0.35, 0.04


def ticket_numbers(rows: int) -> pl.Series:
    return "T" + pl.int_range(1, rows + 1, eager=True).cast(pl.String).str.zfill(8)


def addresses(rng: np.random.Generator, rows: int, language: Language) -> pl.Series:
    street = _any_of(rng, phrases.STREETS, rows, language)
    house = pl.Series(rng.integers(1, 300, rows)).cast(pl.String)
    return street + house + "号" if language == "zh" else house + " " + street


def symptoms(
    rng: np.random.Generator, types: Array, names: list[str], language: Language
) -> tuple[pl.Series, Array]:
    topics, rows = list(phrases.SYMPTOMS), len(types)

    def evenly(among: Iterable[str]) -> Array:
        chosen = np.isin(topics, list(among))
        return np.asarray(chosen / chosen.sum())

    chances = np.array([TYPICAL * evenly(phrases.TYPICAL[name]) for name in names])
    chances += VAGUE * evenly(phrases.VAGUE) + STRAY * evenly(topics)
    said = np.zeros((2, rows), int)
    for fault, own in enumerate(chances):
        said[:, types == fault] = rng.choice(len(topics), (2, (types == fault).sum()), p=own)
    made = np.arange(2)[:, None] < rng.choice(len(REMARKS), rows, p=REMARKS)
    likelihoods = (np.log(chances.T)[said] * made[..., None]).sum(axis=0)

    # A second remark takes the other wording, so that no phrase is said twice.
    ways = (rng.integers(2, size=rows) + np.arange(2)[:, None]) % 2
    wordings = _wordings(phrases.SYMPTOMS.values(), language)
    first, second = (wordings.gather(each) for each in 2 * said + ways)
    text = pl.concat_str(
        _any_of(rng, phrases.OPENINGS, rows, language),
        first,
        pl.when(pl.Series(made[1])).then(phrases.AND[language] + second),
        _any_of(rng, phrases.ENDINGS, rows, language),
        ignore_nulls=True,
    )
    return pl.select(pl.when(pl.Series(made[0])).then(text)).to_series(), likelihoods


def alarm_codes(
    rng: np.random.Generator, types: Array, names: list[str]
) -> tuple[pl.Series, Array]:
    typical = [[name in causes for causes in phrases.ALARMS.values()] for name in names]
    chances = np.where(typical, TYPICAL_ALARM, STRAY_ALARM)
    raised = rng.random((len(types), len(phrases.ALARMS))) < chances[types]
    codes = (
        pl.when(pl.Series(column)).then(pl.lit(code))
        for code, column in zip(phrases.ALARMS, raised.T, strict=True)
    )
    listed = pl.concat_str(codes, separator=";", ignore_nulls=True).replace("", None)
    likelihoods = raised @ np.log(chances.T) + ~raised @ np.log1p(-chances.T)
    return pl.select(listed).to_series(), likelihoods


def _wordings(sayings: Iterable[Saying], language: Language) -> pl.Series:
    ways = slice(2, 4) if language == "zh" else slice(0, 2)
    return pl.Series([wording for saying in sayings for wording in saying[ways]])


def _any_of(
    rng: np.random.Generator, sayings: Iterable[Saying], rows: int, language: Language
) -> pl.Series:
    wordings = _wordings(sayings, language)
    return wordings.gather(rng.integers(len(wordings), size=rows))
