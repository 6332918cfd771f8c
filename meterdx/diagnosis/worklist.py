"""The table that a crew works from: one row per record, with its diagnosis and why."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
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
# A part of a list has at most this many rows, and this many probabilities.
ROWS_AT_ONCE, CELLS_AT_ONCE = 16_384, 500_000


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
        size = min(ROWS_AT_ONCE, CELLS_AT_ONCE // len(self._predictor.fault_types))

        def part(start: int) -> pl.DataFrame:
            rows = slice(start, start + size)
            own = (waited[0], waited[1][rows]) if waited else None
            return self._part(records[rows], written[rows], headers, own, reasons)

        if records.height <= size:
            return self._part(records, written, headers, waited, reasons)
        # NumPy, Polars and ONNX Runtime all release the interpreter.
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return pl.concat(pool.map(part, range(0, records.height, size)))

    def _part(
        self,
        records: pl.DataFrame,
        written: pl.DataFrame,
        headers: dict[str, str],
        waited: tuple[Delays, Array] | None,
        reasons: bool,
    ) -> pl.DataFrame:
        rule, language = self._naming.rule, self._settings.language
        look = self.explainer.look(records) if reasons and records.height else None
        learned, new = (look.probabilities, look.new_values) if look else self._glance(records)
        probabilities = self._naming.merged(learned)
        diagnoses = rule.diagnose(probabilities)
        numeric = self._predictor.encoder.numeric
        notes = list(about_the_rows(records, written, new, numeric, language))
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
        if look:
            found = look.reasons(self._naming.as_learned(diagnoses, learned))
            table["reasons"] = reasoning.in_words(found, records, written, headers, language)
        table["note"] = in_words(notes, records.height, headers, language)
        table |= self._as_exported(records, written, taken=table)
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

    def _as_exported(
        self, records: pl.DataFrame, written: pl.DataFrame, taken: Collection[str]
    ) -> dict[str, pl.Series]:
        columns = {name: records[name] for name in (schema.FAULT_DATE, schema.OPERATION_DATE)}
        kinds = kinds_of(records.columns, self._settings.columns)
        for name in (*kinds.features, *kinds.kept):
            # A user's column must not pass for one of ours.
            clash = name in taken or name.startswith(PROBABILITY)
            source = written if name in kinds.categorical else records
            columns[f"export_{name}" if clash else name] = source[name]
        return columns

    def _glance(self, records: pl.DataFrame) -> tuple[Array, dict[str, pl.Series]]:
        """The probabilities and the new values, without what reasons would need."""
        predictor = self._predictor
        if records.is_empty():
            return predictor.probabilities(records), {}
        encoded = predictor.encoder.encode(records)
        return predictor.of_encoded(encoded), predictor.encoder.new_values(records, encoded)

    def _candidates(self, probabilities: Array) -> pl.Series:
        """The candidate types, likeliest first."""
        order = np.argsort(-probabilities, axis=1, kind="stable")
        chosen = np.take_along_axis(self._naming.rule.candidates(probabilities), order, axis=1)
        names = pl.Series([*self.fault_types, None])
        places = names.gather(np.where(chosen, order, len(names) - 1).ravel())
        return places.reshape(order.shape).arr.join(SEPARATOR)
