"""What makes meters a family: their manufacturer, or their batch."""

from typing import Final

import polars as pl

from meterdx.monitoring.findings import Level
from meterdx.register.concerned import COMMISSIONED, commissioning_quarter
from meterdx.scoring.probability import Array

MAKER: Final = "manufacturer"
BATCH: Final = "batch"
SPECIFICATION = "equipment_specification"


def defining(records: pl.DataFrame, level: Level) -> pl.DataFrame:
    """Each record's values in the columns that define a family.

    Without a batch column, a batch is a manufacturer's design of one quarter.
    """
    if level == MAKER:
        blank = pl.repeat(None, records.height, dtype=pl.String, eager=True).alias(MAKER)
        return records.get_column(MAKER, default=blank).to_frame()
    if BATCH in records:
        return records.select(name for name in (MAKER, BATCH) if name in records)
    design = (name for name in (MAKER, SPECIFICATION) if name in records)
    return records.select(*design, commissioning_quarter())


class Families:
    """Numbers each record's family from 1. It is 0 where the family is not known."""

    def __init__(self, records: pl.DataFrame, level: Level) -> None:
        parts = defining(records, level)
        needed = [MAKER, COMMISSIONED] if COMMISSIONED in parts else parts.columns[-1:]
        self._table = parts.drop_nulls(needed).unique().sort(pl.all())
        numbered = self._table.with_row_index("_number", 1)
        met = parts.join(numbered, parts.columns, "left", nulls_equal=True, maintain_order="left")
        self.numbers: Array = met["_number"].fill_null(0).to_numpy().astype(int)

    def values(self, number: int) -> dict[str, str | None]:
        return self._table.row(number - 1, named=True)

    def name(self, number: int) -> str:
        return " / ".join(value or "?" for value in self.values(number).values())
