"""The table that a crew works from: one row per record, with its diagnosis and why."""

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.diagnosis import reasons as reasoning
from meterdx.diagnosis.predictor import Predictor
from meterdx.exports import fold
from meterdx.scoring.probability import Array, of_types

PROBABILITY = "p_"
SEPARATOR = " | "
MAX_ROWS_WITH_REASONS = 50_000
DECIMALS = 8


def work_list(
    predictor: Predictor,
    records: pl.DataFrame,
    *,
    kinds: schema.Kinds,
    written: pl.DataFrame,
    headers: dict[str, str],
    actions: dict[str, str],
    reasons: bool | None = None,
) -> pl.DataFrame:
    """`written` holds the records' cells as the export had them, and `headers` its column names."""
    probabilities = predictor.probabilities(records)
    types = pl.Series(predictor.fault_types)
    diagnoses = predictor.rule.diagnose(probabilities)
    table = {
        schema.ASSET: records[schema.ASSET],
        "diagnosis": types.gather(diagnoses),
        "diagnosis_probability": pl.Series(of_types(probabilities, diagnoses).round(3)),
        "most_probable": types.gather(probabilities.argmax(axis=1)),
        "candidates": _candidates(predictor, probabilities),
    }
    if actions:
        by_type = dict(zip(fold(pl.Series(list(actions))), actions.values(), strict=True))
        table["action"] = pl.Series([by_type.get(t) for t in fold(types)], dtype=pl.String)[
            diagnoses
        ]
    table["reasons"] = pl.repeat(None, records.height, dtype=pl.String, eager=True)
    if records.height and (records.height <= MAX_ROWS_WITH_REASONS if reasons is None else reasons):
        weights = reasoning.weigh(predictor, records, probabilities)
        table["reasons"] = reasoning.put_in_words(weights, records, written, headers)
    table["note"] = _notes(predictor, records, written, headers, table)

    table |= {name: records[name] for name in (schema.FAULT_DATE, schema.OPERATION_DATE)}
    categorical, numeric = kinds.categorical, kinds.numeric
    for name in (*categorical, *numeric):
        # A user's column must not pass for one of ours.
        clash = name in table or name.startswith(PROBABILITY)
        table[f"export_{name}" if clash else name] = (records if name in numeric else written)[name]
    for name, column in zip(types, probabilities.T, strict=True):
        table[PROBABILITY + name] = pl.Series(column.round(DECIMALS))
    return pl.DataFrame(table)


def expected_counts(table: pl.DataFrame) -> dict[str, float]:
    """How many of each fault type the list probably holds, most first. This is what to stock."""
    sums = {
        column.name.removeprefix(PROBABILITY): round(float(column.sum()), 1)
        for column in table
        if column.name.startswith(PROBABILITY)
    }
    return dict(sorted(sums.items(), key=lambda item: -item[1]))


def _candidates(predictor: Predictor, probabilities: Array) -> pl.Series:
    """The candidate types, likeliest first."""
    names = pl.Series([*predictor.fault_types, None])
    parts = [pl.Series([], dtype=pl.String)]
    for chunk in np.array_split(probabilities, len(probabilities) // 100_000 + 1):
        order = np.argsort(-chunk, axis=1, kind="stable")
        chosen = np.take_along_axis(predictor.rule.candidates(chunk), order, axis=1)
        places = [names.gather(place) for place in np.where(chosen, order, len(names) - 1).T]
        joined = pl.concat_str(places, separator=SEPARATOR, ignore_nulls=True)
        parts.append(pl.select(joined).to_series())
    return pl.concat(part.alias("candidates") for part in parts)


def _notes(
    predictor: Predictor,
    records: pl.DataFrame,
    written: pl.DataFrame,
    headers: dict[str, str],
    table: dict[str, pl.Series],
) -> pl.Series:
    def say(where: pl.Series, *words: str | pl.Series) -> pl.Expr:
        return pl.when(where).then(pl.concat_str([pl.lit(each) for each in words]))

    notes = []
    if "_reason" in records.columns:
        notes.append(pl.lit("Check this row: ") + pl.lit(records["_reason"]) + ".")
    for name in predictor.encoder.categorical:
        unseen = predictor.encoder.unseen(records, name)
        if unseen.any():
            header = headers.get(name, name)
            notes.append(say(unseen, f"{header} '", written[name], "' is new to the model."))
    for name in (*predictor.encoder.numeric, schema.OPERATION_DATE):
        text = written[name].cast(pl.String).str.strip_chars()
        unread = records[name].is_null() & text.str.contains(r"\d").fill_null(False)
        if unread.any():
            notes.append(say(unread, f"{headers.get(name, name)} '", text, "' could not be read."))
    rarer = table["diagnosis"] != table["most_probable"]
    notes.append(say(rarer, "A rarer type than the most probable, but likely enough to check."))
    joined = pl.concat_str(notes, separator=" ", ignore_nulls=True)
    return pl.select(joined.replace("", None)).to_series()
