"""Keeps what was said about each open fault, and scores it once the fault is confirmed."""

import uuid
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from meterdx import schema
from meterdx.diagnosis.worklist import SEPARATOR
from meterdx.exports import fold
from meterdx.exports.assets import identity
from meterdx.runs.run import Summary
from meterdx.system.storage import replacing
from meterdx.workspace import Workspace

KEY = ["asset", schema.FAULT_DATE]
SAID = ["diagnosis", "diagnosis_probability", "candidates"]
LEDGER = "diagnoses.parquet"


def keep(workspace: Workspace, champion: str, work_list: pl.DataFrame) -> None:
    """Put diagnoses aside in a file of their own, so that this needs no lock."""
    said = _keyed(work_list).select(*KEY, *SAID, said=datetime.now(UTC), champion=pl.lit(champion))
    if said.height:
        with replacing(workspace.root / "diagnoses" / f"new-{uuid.uuid4().hex}.parquet") as draft:
            said.write_parquet(draft)


def track_record(workspace: Workspace, records: pl.DataFrame) -> Summary:
    """How the first diagnosis of each fault turned out, by the week in which it was given."""
    ledger = _gather(workspace)
    if ledger is None:
        return {"kept": 0, "confirmed": 0, "weeks": []}
    dated = records.filter(pl.col(schema.FAULT_DATE).is_in(ledger[schema.FAULT_DATE].implode()))
    # Where one asset has several faults on one day, none can be told from another.
    confirmed = _keyed(dated).unique(KEY, keep="none").drop_nulls(schema.FAULT_TYPE)
    met = ledger.join(confirmed.select(*KEY, schema.FAULT_TYPE), KEY)
    truth = fold(met[schema.FAULT_TYPE])
    met = met.with_columns(
        right=fold(met["diagnosis"]) == truth,
        covered=fold(met["candidates"]).str.split(SEPARATOR).list.contains(truth),
    )
    scores = {
        "confirmed": pl.len(),
        "accuracy": pl.col("right").mean(),
        "stated": pl.col("diagnosis_probability").mean(),
        "coverage": pl.col("covered").mean(),
    }
    week = pl.col("said").dt.truncate("1w").dt.date().cast(pl.String).alias("week")
    weeks = met.group_by(week).agg(**scores).sort("week")
    return {"kept": ledger.height, **met.select(**scores).row(0, named=True)} | {
        "weeks": weeks.to_dicts()
    }


def _keyed(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(asset=identity(frame[schema.ASSET])).drop_nulls(KEY)


def _gather(workspace: Workspace) -> pl.DataFrame | None:
    """Move the new diagnoses into the ledger. The caller holds the workspace's lock."""
    path = workspace.root / "diagnoses" / LEDGER
    new = sorted(path.parent.glob("new-*.parquet"))
    parts = [pl.read_parquet(path, glob=False)] if path.exists() else []
    parts += [_still_open(workspace, file) for file in new]
    if not parts:
        return None
    ledger = pl.concat(parts).sort("said", maintain_order=True).unique(KEY, keep="first")
    if new:
        with replacing(path) as draft:
            ledger.write_parquet(draft)
        for file in new:
            file.unlink()
    return ledger


def _still_open(workspace: Workspace, file: Path) -> pl.DataFrame:
    """Leave out faults whose answer the champion had already learned."""
    said = pl.read_parquet(file, glob=False)
    learned = workspace.runs / said["champion"][0] / "records.parquet"
    if not learned.exists():
        return said
    known = pl.scan_parquet(learned, glob=False).drop_nulls(schema.FAULT_TYPE)
    known = known.filter(pl.col(schema.FAULT_DATE).is_in(said[schema.FAULT_DATE].implode()))
    return said.join(_keyed(known.select(schema.ASSET, schema.FAULT_DATE).collect()), KEY, "anti")
