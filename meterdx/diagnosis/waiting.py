"""How long the history's open faults have waited: a quick test would have closed them by now."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from meterdx.delays import Delays
from meterdx.diagnosis.faults import find, keys_of
from meterdx.runs.run import REPLACE, Run
from meterdx.scoring.probability import Array
from meterdx.system.storage import read_typed, replacing, write_json

DELAYS, FAULTS = "delays.json", "waiting"


@dataclass(frozen=True)
class Waiting:
    delays: Delays
    faults: pl.DataFrame  # their keys

    def days(self, records: pl.DataFrame) -> Array:
        """NaN for a fault that isn't held as open: it may have been confirmed elsewhere."""
        return self.delays.ages(self.faults[find(keys_of(records), self.faults)])

    def save(self, run: Run) -> None:
        write_json(run.folder / DELAYS, self.delays)
        with replacing(run.folder / f"{FAULTS}.parquet") as draft:
            self.faults.write_parquet(draft)

    @classmethod
    def load(cls, run: Run) -> Self:
        return cls(read_typed(run.folder / DELAYS, Delays, REPLACE), run.table(FAULTS))
