"""Dates as numbers, NaN where blank. In NumPy, since on one ticket each Polars call is felt."""

import numpy as np
import polars as pl

from meterdx.scoring.probability import Array


def days(dates: pl.Series) -> Array:
    return np.asarray((dates.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D"))


def days_into_year(dates: pl.Series) -> Array:
    """1 on the first of January."""
    own = dates.to_numpy()
    return np.asarray((own - own.astype("M8[Y]")) / np.timedelta64(1, "D") + 1)


def months(dates: pl.Series) -> Array:
    """1 in January."""
    since = dates.to_numpy().astype("M8[M]") - np.datetime64(0, "M")
    return np.asarray(since / np.timedelta64(1, "M") % 12 + 1)
