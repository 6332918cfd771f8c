"""Keeps what was said about each open fault, and scores it once the fault is confirmed.

Whoever diagnoses leaves it aside, without the workspace's lock. A run gathers it into the ledger.
"""

import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
from filelock import FileLock

from meterdx.diagnosis.faults import CASE, HELD, METER, find, keys_of, once_each
from meterdx.diagnosis.queue import TrackRecord, Week
from meterdx.diagnosis.worklist import SEPARATOR
from meterdx.errors import DamagedError
from meterdx.exports import fold, rename_types
from meterdx.runs.run import Run
from meterdx.schema import ASSET, FAULT_DATE, FAULT_TYPE, TICKET
from meterdx.settings import FaultTypes
from meterdx.system.storage import replacing
from meterdx.workspace import Workspace

FOLDER, LEDGER, JOURNAL = "diagnoses", "diagnoses.parquet", "journal.jsonl"
# Made once there is a ledger, so that a lost one is not taken for a new workspace's.
BEGUN = "begun"
JOURNAL_BYTES = 4_000_000
SAID: dict[str, Any] = {
    FAULT_DATE: pl.Date,
    "diagnosis": pl.String,
    "diagnosis_probability": pl.Float64,
    "candidates": pl.String,
    "said": pl.Datetime("us", "UTC"),
    "champion": pl.String,
}
KEPT = {METER: pl.String, CASE: pl.String, **SAID}
JOTTED = {ASSET: pl.String, TICKET: pl.String, **SAID}
REMEDY = "Restore it from a backup, or delete it and do without the diagnoses that it held."
LEDGER_REMEDY = f"Restore it from a backup, or delete the folder {FOLDER} to start afresh."


def keep(workspace: Workspace, champion: str, work_list: pl.DataFrame) -> None:
    """Put a list's diagnoses in a file of their own."""
    stamped = work_list.with_columns(said=datetime.now(UTC), champion=pl.lit(champion))
    _put_aside(workspace.root / FOLDER, stamped)


def jot(workspace: Workspace, champion: str, work_list: pl.DataFrame) -> None:
    """As `keep`, for a few diagnoses at a time: they share a journal."""
    folder = workspace.root / FOLDER
    folder.mkdir(exist_ok=True)
    rows = work_list[[name for name in JOTTED if name in work_list]].to_dicts()
    stamp = {"said": datetime.now(UTC), "champion": champion}
    lines = msgspec.json.Encoder().encode_lines([row | stamp for row in rows])
    with _journal_lock(folder):
        with (folder / JOURNAL).open("ab") as journal:
            # A power cut may have left the last line without its end.
            journal.write(b"\n" + lines)
            full = journal.tell() > JOURNAL_BYTES
        if full:
            _empty_journal(folder)


def score(workspace: Workspace, records: pl.DataFrame, fault_types: FaultTypes) -> TrackRecord:
    """How the first diagnosis of each fault turned out. The caller holds the workspace's lock."""
    ledger = _gather(workspace)
    met = _with_outcomes(ledger, records).drop_nulls(FAULT_TYPE).unique(HELD, keep="first")
    if met.is_empty():
        return TrackRecord(ledger.height)

    def today(names: pl.Series) -> pl.Series:
        return fold(rename_types(names, fault_types))

    truth = fold(met[FAULT_TYPE])
    candidates = met["candidates"].str.split(SEPARATOR)
    offered = candidates.explode().unique()
    renamed = candidates.list.eval(pl.element().replace_strict(offered, today(offered)))
    met = met.with_columns(
        right=today(met["diagnosis"]).eq_missing(truth), covered=renamed.list.contains(truth)
    )
    scores = {
        "confirmed": pl.len(),
        "accuracy": pl.col("right").mean(),
        "stated": pl.col("diagnosis_probability").mean(),
        "coverage": pl.col("covered").mean(),
    }
    week = pl.col("said").dt.truncate("1w").dt.date().cast(pl.String).alias("week")
    weeks = [Week(**each) for each in met.group_by(week).agg(**scores).sort("week").to_dicts()]
    return TrackRecord(ledger.height, **met.select(**scores).row(0, named=True), weeks=weeks)


def _put_aside(folder: Path, stamped: pl.DataFrame) -> None:
    said = stamped.with_columns(keys_of(stamped)).select(*KEPT)
    if said.height:
        with replacing(folder / f"new-{uuid.uuid4().hex}.parquet") as draft:
            said.write_parquet(draft)


def _journal_lock(folder: Path) -> FileLock:
    return FileLock(folder / "journal.lock")


def _empty_journal(folder: Path) -> None:
    whole = []
    for line in (folder / JOURNAL).read_bytes().split(b"\n"):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            whole.append(msgspec.json.decode(line, type=dict))
    texts = JOTTED | {FAULT_DATE: pl.String, "said": pl.String}
    stamped = pl.DataFrame(whole, schema=texts).with_columns(
        pl.col(FAULT_DATE).str.to_date("%Y-%m-%d"),
        pl.col("said").str.to_datetime("%+", time_zone="UTC"),
    )
    _put_aside(folder, stamped.unique([ASSET, TICKET, FAULT_DATE], keep="first"))
    (folder / JOURNAL).unlink()


def _gather(workspace: Workspace) -> pl.DataFrame:
    """Move the new diagnoses into the ledger, oldest first."""
    folder = workspace.root / FOLDER
    if (folder / JOURNAL).exists():
        with _journal_lock(folder), suppress(FileNotFoundError):
            _empty_journal(folder)
    path, files = folder / LEDGER, sorted(folder.glob("new-*.parquet"))
    begun = path.exists() or (folder / BEGUN).exists()
    ledger = _read(path, LEDGER_REMEDY) if begun else pl.DataFrame(schema=KEPT)
    if files:
        new = pl.concat(map(_read, files)).partition_by("champion")
        ledger = pl.concat([ledger, *(_unanswered(workspace, said) for said in new)])
        ledger = once_each(ledger.sort("said", maintain_order=True))
        with replacing(path) as draft:
            ledger.write_parquet(draft)
        for file in files:
            file.unlink()
    if path.exists():
        (folder / BEGUN).touch()
    return ledger


def _read(path: Path, remedy: str = REMEDY) -> pl.DataFrame:
    try:
        said = pl.read_parquet(path, glob=False)
        # Format 1 knew no tickets.
        return said.match_to_schema(KEPT, missing_columns={CASE: "insert"})
    except pl.exceptions.PolarsError as error:
        raise DamagedError(path, str(error).partition("\n")[0], remedy) from None
    except FileNotFoundError:
        raise DamagedError(path, None, remedy) from None


def _unanswered(workspace: Workspace, said: pl.DataFrame) -> pl.DataFrame:
    """Leave out faults whose answer the champion had already learned."""
    champion = Run(workspace.runs / said["champion"][0])
    if not champion.records.exists():
        return said
    learned = champion.table("records")
    return _with_outcomes(said, learned).filter(pl.col(FAULT_TYPE).is_null()).select(*KEPT)


def _with_outcomes(said: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """Add each fault's position among the records that could be it, and its fault type."""
    near = pl.col(FAULT_DATE).is_in(said[FAULT_DATE].unique().implode())
    if TICKET in records and said[CASE].count():
        near |= pl.col(TICKET).is_not_null()
    records = records.select(c for c in (ASSET, TICKET, FAULT_DATE, FAULT_TYPE) if c in records)
    records = records.filter(near)
    held = find(said, keys_of(records))
    return said.with_columns(held.alias(HELD), records[FAULT_TYPE].gather(held))
