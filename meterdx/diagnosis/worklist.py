"""The table that a crew works from: one row per record, with its diagnosis and why."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.delays import Delays
from meterdx.diagnosis import reasons as reasoning
from meterdx.diagnosis.naming import Naming
from meterdx.diagnosis.notes import Note, about_the_rows, in_words
from meterdx.diagnosis.predictor import Predictor
from meterdx.diagnosis.stock import PROBABILITY, expected_counts, stock
from meterdx.diagnosis.workbook import write_workbook
from meterdx.exports import fold, kinds_of, write_table
from meterdx.scoring.probability import Array, of_types
from meterdx.settings import Settings

SEPARATOR = " | "
DECIMALS = 8
CELLS_AT_ONCE = 1_000_000


class Lister:
    """Makes work lists with one model. `known` are today's spellings of the fault types."""

    def __init__(self, predictor: Predictor, settings: Settings, known: Sequence[str]) -> None:
        self._predictor, self._settings = predictor, settings
        self.explainer = reasoning.Explainer(predictor)
        self._naming = Naming(predictor.card, settings.fault_types, known)
        self.fault_types = self._naming.names
        self._types = pl.Series(self.fault_types)
        listed = fold(pl.Series(list(settings.actions), dtype=pl.String))
        actions = dict(zip(listed, settings.actions.values(), strict=True))
        self._actions = pl.Series([actions.get(t) for t in fold(self._types)], dtype=pl.String)

    def work_list(
        self,
        records: pl.DataFrame,
        written: pl.DataFrame,
        headers: dict[str, str],
        *,
        waited: tuple[Delays, Array] | None = None,
        reasons: bool = True,
    ) -> pl.DataFrame:
        """`written` holds the records' cells as the export had them, and `headers` its column
        names. `waited` has the days for which each fault is known to have been open."""
        rule, language = self._naming.rule, self._settings.language
        learned = self._predictor.probabilities(records)
        probabilities = self._naming.merged(learned)
        diagnoses = rule.diagnose(probabilities)
        notes = list(about_the_rows(self._predictor.encoder, records, written, language))
        if waited:
            delays, days = waited
            probabilities = delays.given_open(probabilities, days)
            at_first, diagnoses = diagnoses, rule.diagnose(probabilities)
            whole_days = pl.Series(days).cast(pl.Int32, strict=False)
            notes.append(Note(pl.Series(diagnoses != at_first), "long-open", value=whole_days))
        likeliest = probabilities.argmax(axis=1)
        notes.append(Note(pl.Series(diagnoses != likeliest), "rarer-type"))

        table = {name: records[name] for name in (schema.ASSET, schema.TICKET) if name in records}
        table |= {
            "diagnosis": self._types.gather(diagnoses),
            "diagnosis_probability": pl.Series(of_types(probabilities, diagnoses).round(3)),
            "most_probable": self._types.gather(likeliest),
            "candidates": self._candidates(probabilities),
        }
        if self._settings.actions:
            table["action"] = self._actions.gather(diagnoses)
        table["reasons"] = self._types.clear(records.height)
        if reasons and records.height:
            explained = self._naming.as_learned(diagnoses, learned)
            found = self.explainer.explain(records, learned, explained)
            table["reasons"] = reasoning.in_words(found, records, written, headers, language)
        table["note"] = in_words(notes, records.height, headers, language)

        table |= {name: records[name] for name in (schema.FAULT_DATE, schema.OPERATION_DATE)}
        kinds = kinds_of(records.columns, self._settings.columns)
        for name in (*kinds.features, *kinds.kept):
            # A user's column must not pass for one of ours.
            clash = name in table or name.startswith(PROBABILITY)
            source = written if name in kinds.categorical else records
            table[f"export_{name}" if clash else name] = source[name]
        for name, column in zip(self.fault_types, probabilities.T, strict=True):
            table[PROBABILITY + name] = pl.Series(column.round(DECIMALS))
        return pl.DataFrame(table)

    def expected(self, table: pl.DataFrame) -> tuple[dict[str, float], float]:
        """How many of each fault to stock for, and how many meters will prove sound."""
        parts = stock(table, self._settings.fault_types)
        sound = sum(count for name, count in expected_counts(table).items() if name not in parts)
        return parts, round(sound, 1)

    def write(self, table: pl.DataFrame, path: Path, headers: dict[str, str]) -> None:
        if path.suffix.lower() != ".xlsx":
            write_table(table, path)
            return
        write_workbook(
            table,
            path,
            settings=self._settings,
            headers=headers,
            kinds=kinds_of(table.columns, self._settings.columns),
            simulated=self._predictor.card.simulated,
        )

    def _candidates(self, probabilities: Array) -> pl.Series:
        """The candidate types, likeliest first."""
        names, parts = pl.Series([*self.fault_types, None]), [self._types.clear()]
        rows = CELLS_AT_ONCE // len(names)
        for start in range(0, len(probabilities), rows):
            chunk = probabilities[start : start + rows]
            order = np.argsort(-chunk, axis=1, kind="stable")
            chosen = np.take_along_axis(self._naming.rule.candidates(chunk), order, axis=1)
            places = names.gather(np.where(chosen, order, len(names) - 1).ravel())
            parts.append(places.reshape(chunk.shape).arr.join(SEPARATOR))
        return pl.concat(parts)
