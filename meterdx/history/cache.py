"""The merged records on disk. They follow from the ledger, and are rebuilt if they are lost."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from meterdx.errors import DamagedError
from meterdx.history.ledger import read_frame, write_frame
from meterdx.history.merged import INTERNAL, Merged, Step
from meterdx.history.spare import read_spare
from meterdx.history.troubles import Summary
from meterdx.schema import FAULT_DATE, FAULT_TYPE
from meterdx.system.storage import write_json

WHOLE_PARTS = ("unplaced", "superseded", "rejected", "spellings", "replaced")
PARTS = ("records", "marks", *WHOLE_PARTS)


@dataclass(frozen=True)
class State:
    """Written after a fingerprint's other files, whose `sizes` it vouches for."""

    steps: list[Step]
    pending: tuple[str, ...]
    summary: Summary
    sizes: list[int]


@dataclass(frozen=True)
class Cache:
    """Files are named after a fingerprint, so one state's never mix with another's."""

    folder: Path

    def path(self, fingerprint: str, part: str) -> Path:
        return self.folder / f"{fingerprint}.{part}.parquet"

    def state(self, fingerprint: str) -> State | None:
        """None unless all of this fingerprint's files are there and whole."""
        state = read_spare(self.folder / f"{fingerprint}.json", State)
        return state if state and state.sizes == self._sizes(fingerprint) else None

    def load(self, fingerprint: str) -> Merged | None:
        if (state := self.state(fingerprint)) is None:
            return None
        try:
            frames = {part: read_frame(self.path(fingerprint, part)) for part in PARTS}
        except DamagedError:
            return None
        frames["records"] = frames["records"].hstack(frames.pop("marks"))
        return Merged(**frames, pending=state.pending, steps=state.steps)

    def save(self, fingerprint: str, merged: Merged) -> State:
        records = merged.records
        frames = {"records": records.drop(INTERNAL), "marks": records.select(INTERNAL)}
        for part, frame in (frames | {part: getattr(merged, part) for part in WHOLE_PARTS}).items():
            write_frame(frame, self.path(fingerprint, part))
        summary = Summary(
            records=records[FAULT_TYPE].count(),
            open=records[FAULT_TYPE].null_count(),
            exports=len(merged.steps),
            newest_fault_date=records.select(pl.max(FAULT_DATE).cast(pl.String)).item(),
        )
        state = State(merged.steps, merged.pending, summary, self._sizes(fingerprint))
        write_json(self.folder / f"{fingerprint}.json", state)
        return state

    def discard(self, fingerprint: str) -> None:
        (self.folder / f"{fingerprint}.json").unlink(missing_ok=True)

    def keep_only(self, chain: list[str]) -> None:
        """Keep the last state and the one before it, from which the newest export can be undone."""
        paths = list(self.folder.iterdir())
        saved = {path.stem for path in paths}
        kept = [fingerprint for fingerprint in chain if fingerprint in saved][-2:]
        for path in paths:
            if not path.name.startswith((*kept, ".")):
                path.unlink(missing_ok=True)

    def _sizes(self, fingerprint: str) -> list[int]:
        paths = (self.path(fingerprint, part) for part in PARTS)
        return [path.stat().st_size for path in paths if path.exists()]
