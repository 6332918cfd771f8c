"""The register and the exports come from different systems, which may spell a value differently."""

import polars as pl

from meterdx.exports.values import fold


def respell(values: pl.Series, model: pl.Series) -> pl.Series:
    """`values`, with the spelling of `model` wherever it has the same value."""
    own, known = (
        each.unique(maintain_order=True).drop_nulls().cast(pl.String) for each in (values, model)
    )
    spellings = dict(zip(fold(known), known, strict=True))
    changes = {
        value: spellings[folded]
        for value, folded in zip(own, fold(own), strict=True)
        if spellings.get(folded, value) != value
    }
    return values.cast(pl.String).replace(changes).cast(values.dtype) if changes else values
