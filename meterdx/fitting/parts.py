"""The encoded rows of one fit, as they are handed to trainers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import polars as pl

from meterdx import schema
from meterdx.features.encoder import Encoded
from meterdx.scoring.probability import Array

PartName = Literal["train", "validation", "test"]
PARTS: tuple[PartName, ...] = ("train", "validation", "test")
ROW, OFFSET = "_row", "_offset"


@dataclass(frozen=True)
class Part:
    encoded: Encoded
    types: Array
    # Each row's place among the run's screened records.
    rows: Array
    # (rows, types): the log of each type's chance to have been confirmed by now.
    offset: Array

    def __getitem__(self, rows: Array | slice) -> Part:
        return Part(self.encoded[rows], self.types[rows], self.rows[rows], self.offset[rows])

    def save(self, folder: Path, name: PartName) -> None:
        own = {schema.TYPE_NUMBER: self.types, ROW: self.rows, OFFSET: self.offset}
        table = self.encoded.to_frame().hstack(pl.DataFrame(own))
        table.write_parquet(folder / f"{name}.parquet", compression="lz4")

    @classmethod
    def load(cls, folder: Path, name: PartName) -> Self:
        table = pl.read_parquet(folder / f"{name}.parquet", glob=False)
        own = (table[column].to_numpy() for column in (schema.TYPE_NUMBER, ROW, OFFSET))
        return cls(Encoded.from_frame(table), *own)

    @staticmethod
    def labels(folder: Path, rows: Array) -> tuple[Array, Array]:
        """The types and offsets of some training rows."""
        path, columns = folder / "train.parquet", [schema.TYPE_NUMBER, OFFSET]
        types, offset = pl.read_parquet(path, columns=columns, glob=False)[rows]
        return types.to_numpy(), offset.to_numpy()
