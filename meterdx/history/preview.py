"""What some exports would add up to in an empty history, without storing anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from meterdx.exports import Export, read_export
from meterdx.history.merging import merge, nothing_merged
from meterdx.schema import FAULT_TYPE
from meterdx.settings import Settings


@dataclass(frozen=True)
class Preview:
    """In `counts`, a row that repeats or corrects one in an earlier export is a duplicate."""

    exports: list[Export]
    accepted: pl.DataFrame
    rejected: pl.DataFrame
    counts: dict[str, int]


def preview(paths: Sequence[Path], settings: Settings) -> Preview:
    exports = [read_export(path, settings) for path in paths]
    merged = nothing_merged(settings)
    for path, export in zip(paths, exports, strict=True):
        merged = merge(merged, export, path.stat().st_mtime, settings)
    records = merged.records.drop(pl.selectors.starts_with("_"))
    accepted = records.filter(pl.col(FAULT_TYPE).is_not_null())
    rows = sum(export.counts["rows"] for export in exports)
    counts = {
        "rows": rows,
        "accepted": accepted.height,
        "open": records.height - accepted.height,
        "duplicate": rows - records.height - merged.rejected.height,
        "rejected": merged.rejected.height,
    }
    return Preview(exports, accepted, merged.rejected.rename(lambda name: name.lstrip("_")), counts)
