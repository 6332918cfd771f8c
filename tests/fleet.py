"""Small exports with a known answer."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from meterdx.exports import kinds_of, read_export
from meterdx.settings import Settings

TYPES = ["battery", "clock", "通信故障"]
FIRST_DAY = date(2024, 1, 1)


def easy_export(rows=600, seed=0, first=0, noise=0.1):
    """The communication mode gives the fault type, but for a share `noise`. Four rows a day."""
    rng = np.random.default_rng(seed)
    mode = rng.choice(3, rows, p=[0.2, 0.3, 0.5])
    types = np.where(rng.random(rows) < noise, rng.integers(0, 3, rows), mode)
    days = [FIRST_DAY + timedelta(days=(first + row) // 4) for row in range(rows)]
    return pl.DataFrame(
        {
            "asset_number": [f"{first + row + 1:022}" for row in range(rows)],
            "communication_mode": np.array(["RS485", "PLC", "4G"])[mode],
            "manufacturer": rng.choice(["00588", "01407", "Acme"], rows),
            "operation_date": [day - timedelta(days=int(rng.integers(30, 3000))) for day in days],
            "fault_date": days,
            "fault_type": np.array(TYPES)[types],
        }
    )


def shuffled(export, seed=0):
    return export.with_columns(pl.col("fault_type").shuffle(seed))


def opened(export):
    return export.with_columns(fault_type=pl.lit(None, pl.String))


def records_of(export):
    rows = read_export(export, Settings()).rows
    return rows.filter(pl.col("_status").is_in(["accepted", "open"])).drop("_status", "_reason")


def kinds(records):
    return kinds_of(records.columns, Settings().columns)


def shifted(export):
    return export.with_columns(pl.col("fault_type").replace(TYPES, [*TYPES[1:], TYPES[0]]))


def day(number, rows=40):
    """The export of a later day, after the first 1,000 rows and all lower numbers."""
    return easy_export(rows, seed=number, first=700 + 300 * number)
