"""What weighed most in a diagnosis, for any kind of model.

Each attribute in turn is swapped for values that are typical of the fleet. Its weight is how far
that lowers the log odds of the diagnosis.
"""

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.diagnosis.predictor import Predictor
from meterdx.features.encoder import AGE, Encoder
from meterdx.scoring.probability import Array, log, of_types

# The stand-ins for an attribute are its values at these quantiles.
QUANTILES = (np.arange(4) + 0.5) / 4
NEVER_SEEN = "\0"
CHUNK = 2000
# In log odds. A third reason must weigh this much, and one this far below zero speaks against.
NOTABLE = 0.02

# Changes to a table of records, each with its share of the attribute's typical values.
StandIns = list[tuple[pl.Expr, float]]


def weigh(
    predictor: Predictor,
    records: pl.DataFrame,
    probabilities: Array,
    diagnoses: Array | None = None,
) -> pl.DataFrame:
    """One column per attribute: how much its value speaks for each row's diagnosis."""
    if diagnoses is None:
        diagnoses = predictor.rule.diagnose(probabilities)
    stand_ins = _stand_ins(predictor.encoder, predictor.card.columns)
    changes = [change for each in stand_ins.values() for change, _ in each]
    shares = np.zeros((len(stand_ins), len(changes)))
    owners = [index for index, each in enumerate(stand_ins.values()) for _ in each]
    shares[owners, np.arange(len(changes))] = [s for each in stand_ins.values() for _, s in each]

    typical = np.zeros((len(stand_ins), records.height))
    for start in range(0, records.height, CHUNK):
        rows = slice(start, start + CHUNK)
        variants = pl.concat(records[rows].with_columns(change) for change in changes)
        chance = of_types(predictor.probabilities(variants), np.tile(diagnoses[rows], len(changes)))
        typical[:, rows] = shares @ chance.reshape(len(changes), -1)
    own = of_types(probabilities, diagnoses)
    weights = log(own) - log(1 - own) - log(typical) + log(1 - typical)
    return pl.DataFrame(dict(zip(stand_ins, weights, strict=True)))


def label(attribute: str, headers: dict[str, str]) -> str:
    own = {
        schema.OPERATION_DATE: "years in service",
        schema.FAULT_DATE: "month of the fault",
        schema.ASSET: "earlier faults of this asset",
    }
    return own.get(attribute) or headers.get(attribute, attribute)


def put_in_words(
    weights: pl.DataFrame, records: pl.DataFrame, written: pl.DataFrame, headers: dict[str, str]
) -> pl.Series:
    """The two or three weightiest attributes of each row, with their values."""
    fault = pl.col(schema.FAULT_DATE)
    own = {
        schema.OPERATION_DATE: ((fault - pl.col(schema.OPERATION_DATE)).dt.total_days() / 365.25)
        .round(1),
        schema.FAULT_DATE: fault.dt.strftime("%B"),
    }  # fmt: skip
    phrases = []
    for name in weights.columns:
        value = records.select(own[name]).to_series() if name in own else written[name]
        text = value.cast(pl.String).str.strip_chars().replace("", None).fill_null("unknown")
        phrases.append(f"{label(name, headers)}: " + text)

    table, rows = weights.to_numpy(), np.arange(weights.height)
    ranked = np.argsort(-table, axis=1, kind="stable")[:, :3]
    every = pl.concat(phrases)
    parts = []
    for place, attribute in enumerate(ranked.T):
        weight = pl.lit(pl.Series(table[rows, attribute]))
        phrase = pl.lit(every.gather(attribute * len(rows) + rows))
        parts.append(
            pl.when(weight >= NOTABLE).then(phrase)
            .when(place == 2).then(None)
            .when(weight <= -NOTABLE).then(phrase + " (speaks against)")
            .otherwise(phrase + " (little weight)")
        )  # fmt: skip
    return pl.select(pl.concat_str(parts, separator="; ", ignore_nulls=True)).to_series()


def _stand_ins(encoder: Encoder, columns: list[str]) -> dict[str, StandIns]:
    def typical_numbers(name: str) -> list[tuple[float, float]]:
        values, quantiles = encoder.scales[name]
        return _tallied(np.interp(QUANTILES, quantiles, values))

    found: dict[str, StandIns] = {}
    for name in (key for key in encoder.levels if key in (*encoder.categorical, schema.ASSET)):
        levels, records = encoder.levels[name], encoder.counts[name][1:].sum(axis=1)
        if len(levels) > encoder.shape.many_levels or name == schema.ASSET:
            # No four batches are typical; a batch that nothing is known about is.
            found[name] = [(pl.lit(NEVER_SEEN).alias(name), 1.0)]
        else:
            picks = _tallied(np.searchsorted(records.cumsum() / records.sum(), QUANTILES))
            found[name] = [(pl.lit(levels[int(at)]).alias(name), share) for at, share in picks]
    for name in encoder.numeric:
        found[name] = [(pl.lit(v, pl.Float64).alias(name), s) for v, s in typical_numbers(name)]
    fault = pl.col(schema.FAULT_DATE)
    if schema.OPERATION_DATE in columns:
        found[schema.OPERATION_DATE] = [
            ((fault - pl.duration(days=int(days))).alias(schema.OPERATION_DATE), share)
            for days, share in typical_numbers(AGE)
        ]
    both = pl.col(schema.FAULT_DATE, schema.OPERATION_DATE)
    found[schema.FAULT_DATE] = [(both + pl.duration(days=d), 1 / 3) for d in (91, 183, 274)]
    return found


def _tallied(values: Array) -> list[tuple[float, float]]:
    distinct, counts = np.unique(values, return_counts=True)
    return list(zip(distinct.tolist(), (counts / len(values)).tolist(), strict=True))
