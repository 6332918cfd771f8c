"""A released model: records in, calibrated probabilities out. No training library is loaded."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from meterdx.features import views
from meterdx.features.encoder import Encoded, Encoder
from meterdx.models.stored import StoredModel
from meterdx.runs.releases import CARD
from meterdx.runs.run import CANDIDATE, Run
from meterdx.scoring.calibration import Calibration, Mixes
from meterdx.scoring.decision import Rule
from meterdx.scoring.probability import Array
from meterdx.system.storage import read_json

ENCODING_CHUNK = 100_000


class Predictor:
    def __init__(self, run: Run) -> None:
        folder = run.folder / CANDIDATE
        self.card = read_json(folder / CARD)
        self.fault_types: list[str] = self.card["fault_types"]
        self.rule = Rule(**self.card["rule"])
        self.encoder = Encoder.load(folder)
        self._models = {name: StoredModel(folder / name) for name in self.card["members"]}

    def probabilities(self, records: pl.DataFrame) -> Array:
        """(rows, fault types)"""
        parts = [np.zeros((0, len(self.fault_types)))]
        # NumPy and ONNX Runtime both release the interpreter, so chunks run side by side.
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            for some in records.iter_slices(ENCODING_CHUNK):
                encoded = self.encoder.encode(some)
                starts = range(0, some.height, views.CHUNK)
                parts += pool.map(self._blend, (encoded[at : at + views.CHUNK] for at in starts))
        return np.concatenate(parts)

    def _blend(self, rows: Encoded) -> Array:
        total = np.zeros((len(rows.codes), len(self.fault_types)))
        for name, member in self.card["members"].items():
            scores = self._models[name].scores(views.build(member["view"], self.encoder, rows).x)
            own = Calibration(**member["calibration"]).apply(scores, Mixes(**member["mixes"]))
            total += member["weight"] * own
        return total
