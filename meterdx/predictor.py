"""A released model: records in, calibrated probabilities out. No training library is loaded."""

import numpy as np
import polars as pl

from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.models.stored import StoredModel
from meterdx.probability import Array
from meterdx.releases import CARD
from meterdx.runs import CANDIDATE, Run
from meterdx.scoring.calibration import Calibration, Mixes
from meterdx.scoring.decision import Rule
from meterdx.storage import read_json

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
        total = np.zeros((records.height, len(self.fault_types)))
        for start in range(0, records.height, ENCODING_CHUNK):
            encoded = self.encoder.encode(records.slice(start, ENCODING_CHUNK))
            for at in range(0, len(encoded.codes), views.CHUNK):
                rows = encoded[at : at + views.CHUNK]
                for name, member in self.card["members"].items():
                    x = views.build(member["view"], self.encoder, rows).x
                    own = Calibration(**member["calibration"]).apply(
                        self._models[name].scores(x), Mixes(**member["mixes"])
                    )
                    total[start + at : start + at + len(own)] += member["weight"] * own
        return total
