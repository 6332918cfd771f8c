"""A released model: records in, calibrated probabilities out. No training library is loaded."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from meterdx.errors import DamagedError
from meterdx.features import views
from meterdx.features.encoder import Encoded, Encoder
from meterdx.models.contract import MODEL_FILE
from meterdx.models.stored import StoredModel
from meterdx.runs.card import Card
from meterdx.runs.run import CANDIDATE, REPLACE, Run
from meterdx.scoring.probability import Array

ENCODING_CHUNK = 100_000


class Predictor:
    def __init__(self, run: Run, card: Card | None = None) -> None:
        self.folder = folder = run.folder / CANDIDATE
        self.card = card or Card.load(run)
        self.fault_types = self.card.fault_types
        self.rule = self.card.rule
        with loading(folder):
            self.encoder = Encoder.load(folder)
        self.models = {}
        for name in self.card.members:
            with loading(folder / name / MODEL_FILE):
                self.models[name] = StoredModel(folder / name)

    def probabilities(self, records: pl.DataFrame) -> Array:
        """(rows, fault types)"""
        parts = self._in_chunks(records, self.of_encoded)
        return np.concatenate([np.zeros((0, len(self.fault_types))), *parts])

    def of_encoded(self, rows: Encoded) -> Array:
        return self.card.blend.probabilities(self._evidence(rows))

    def evidence(self, records: pl.DataFrame) -> dict[str, Array]:
        """What each member makes of the records, before it is calibrated."""
        parts = self._in_chunks(records, self._evidence)
        empty = np.zeros((0, len(self.fault_types)))
        return {n: np.concatenate([empty, *(part[n] for part in parts)]) for n in self.models}

    def _in_chunks[T](self, records: pl.DataFrame, work: Callable[[Encoded], T]) -> list[T]:
        parts: list[T] = []
        # NumPy and ONNX Runtime both release the interpreter, so chunks run side by side.
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            for some in records.iter_slices(ENCODING_CHUNK):
                encoded = self.encoder.encode(some)
                chunks = [encoded[at : at + views.CHUNK] for at in range(0, len(some), views.CHUNK)]
                parts += pool.map(work, chunks) if len(chunks) > 1 else map(work, chunks)
        return parts

    def _evidence(self, rows: Encoded) -> dict[str, Array]:
        return {
            name: member.taught.evidence(
                self.models[name].scores(views.build(member.view, self.encoder, rows).x)
            )
            for name, member in self.card.members.items()
        }


@contextmanager
def loading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise DamagedError(path, error, REPLACE) from None
