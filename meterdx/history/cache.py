"""The merged records on disk. They follow from the ledger, and are rebuilt if they are missing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from meterdx.exports.reading import MINUTE
from meterdx.history.ledger import read_frame, write_frame
from meterdx.history.merging import SOURCE, Merged
from meterdx.schema import FAULT_DATE, FAULT_TYPE
from meterdx.system.storage import read_json, write_json

PARTS = ("records", "marks", "superseded", "rejected", "spellings")


@dataclass(frozen=True)
class Cache:
    """Files are named after a fingerprint, so one state's never mix with another's."""

    folder: Path

    def path(self, fingerprint: str, part: str) -> Path:
        return self.folder / f"{fingerprint}.{part}.parquet"

    def state(self, fingerprint: str) -> dict[str, Any] | None:
        """The steps and the summary, if all of this fingerprint's files are there and whole."""
        try:
            state = dict(read_json(self.folder / f"{fingerprint}.json"))
            return state if state.get("sizes") == self._sizes(fingerprint) else None
        except (FileNotFoundError, ValueError):
            return None

    def load(self, fingerprint: str) -> Merged | None:
        if (state := self.state(fingerprint)) is None:
            return None
        try:
            records, marks, *rest = (read_frame(self.path(fingerprint, part)) for part in PARTS)
        except pl.exceptions.PolarsError:
            return None
        return Merged(records.hstack(marks), rest[0], rest[1], rest[2], state["steps"])

    def save(self, fingerprint: str, merged: Merged) -> None:
        records = merged.records
        marks = records.select(MINUTE, SOURCE)
        frames = (
            records.drop(marks.columns),
            marks,
            merged.superseded,
            merged.rejected,
            merged.spellings,
        )
        for part, frame in zip(PARTS, frames, strict=True):
            write_frame(frame, self.path(fingerprint, part))
        newest = records[FAULT_DATE].max()
        summary = {
            "records": records[FAULT_TYPE].count(),
            "open": records[FAULT_TYPE].null_count(),
            "exports": len(merged.steps),
            "newest_fault_date": str(newest) if newest else None,
        }
        write_json(
            self.folder / f"{fingerprint}.json",
            {"steps": merged.steps, "summary": summary, "sizes": self._sizes(fingerprint)},
        )

    def _sizes(self, fingerprint: str) -> list[int]:
        return [self.path(fingerprint, part).stat().st_size for part in PARTS]

    def keep_only(self, chain: list[str]) -> None:
        """Keep the last state and the one before it, from which the newest export can be undone."""
        paths = list(self.folder.iterdir())
        saved = {path.stem for path in paths}
        kept = [fingerprint for fingerprint in chain if fingerprint in saved][-2:]
        for path in paths:
            if not path.name.startswith((*kept, ".")):
                path.unlink(missing_ok=True)
