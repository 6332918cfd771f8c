"""How many of each fault a work list probably holds: the sums of its probabilities."""

import polars as pl

from meterdx.exports import is_not_a_fault
from meterdx.settings import FaultTypes

PROBABILITY = "p_"


def expected_counts(table: pl.DataFrame) -> dict[str, float]:
    """Every fault type, most first."""
    sums = {
        column.name.removeprefix(PROBABILITY): round(float(column.sum()), 1)
        for column in table
        if column.name.startswith(PROBABILITY)
    }
    return dict(sorted(sums.items(), key=lambda item: -item[1]))


def stock(table: pl.DataFrame, fault_types: FaultTypes) -> dict[str, float]:
    """The expected counts of the types that need parts."""
    counts = expected_counts(table)
    sound = is_not_a_fault(pl.Series(list(counts), dtype=pl.String), fault_types)
    return {name: counts[name] for name, skip in zip(counts, sound, strict=True) if not skip}
