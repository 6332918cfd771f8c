"""Whether a run's files can be built on. If not, a new run works them out again."""

import zipfile
from pathlib import Path

import polars as pl

from meterdx.errors import DamagedError
from meterdx.runs.releases import Decision
from meterdx.runs.results import (
    Cleaned,
    Divided,
    Encoding,
    Evaluation,
    Ingested,
    Refitted,
    Screened,
    Trained,
)
from meterdx.runs.run import CANDIDATE, EVIDENCE, TRIAL, Result, Run
from meterdx.system.storage import read_json

RESULTS: tuple[type[Result], ...] = (
    Ingested,
    Cleaned,
    Screened,
    Divided,
    Encoding,
    Evaluation,
    Decision,
)
# What an unfinished run's later stages read, by the stage that wrote it.
TABLES: dict[type[Result], tuple[str, ...]] = {
    Ingested: ("records", "rejected"),
    Cleaned: ("clean",),
    Screened: ("screened",),
    Divided: ("split",),
    Encoding: (f"{TRIAL}/train", f"{TRIAL}/validation", f"{TRIAL}/test"),
}


def is_intact(run: Run) -> bool:
    try:
        _ = run.manifest
        for path in run.folder.glob("*/*.json"):
            read_json(path)
        if run.complete:
            _open(run.records)
            return all(run.find(kind) for kind in RESULTS)
        for kind, names in TABLES.items():
            for name in names if run.find(kind) else ():
                _open(run.folder / f"{name}.parquet")
    except DamagedError, OSError, pl.exceptions.PolarsError:
        return False
    return all(
        zipfile.is_zipfile(run.folder / fit / name / EVIDENCE)
        for fit, kind in ((TRIAL, Trained), (CANDIDATE, Refitted))
        for name in run.manifest.models
        if run.find(kind, name)
    )


def _open(table: Path) -> None:
    pl.scan_parquet(table, glob=False).collect_schema()
