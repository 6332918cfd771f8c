"""What some exports would add up to in an empty history, without storing anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from meterdx.exports import Export, read_export
from meterdx.exports.verdicts import STATUS
from meterdx.history.entries import Origin
from meterdx.history.merging import merge, nothing_merged, rejected_rows
from meterdx.schema import FAULT_TYPE
from meterdx.settings import Settings


@dataclass(frozen=True)
class Preview:
    """In `counts`, a row that repeats or corrects one in an earlier export is a duplicate."""

    exports: list[Export]
    accepted: pl.LazyFrame
    rejected: pl.DataFrame
    counts: dict[str, int]


def preview(paths: Sequence[Path], settings: Settings) -> Preview:
    exports = [read_export(path, settings) for path in paths]
    rejected = pl.concat(map(rejected_rows, exports)).rename(lambda name: name.lstrip("_"))
    if len(exports) == 1:
        counts = exports[0].counts
        accepted = exports[0].rows.lazy().filter(pl.col(STATUS) == "accepted")
    else:
        merged = nothing_merged(settings)
        for path, export in zip(paths, exports, strict=True):
            merged = merge(merged, export, Origin("", path.stat().st_mtime), settings)
        rows, types = sum(export.counts["rows"] for export in exports), merged.records[FAULT_TYPE]
        counts = {
            "rows": rows,
            "accepted": types.count(),
            "open": types.null_count(),
            "duplicate": rows - len(types) - rejected.height,
            "rejected": rejected.height,
        }
        accepted = merged.records.lazy().drop_nulls(FAULT_TYPE)
    return Preview(exports, accepted.drop(pl.selectors.starts_with("_")), rejected, counts)
