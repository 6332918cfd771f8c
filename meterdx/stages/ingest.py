"""Adds exports to the history, and finds or makes the run that this history calls for."""

import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from meterdx import schema
from meterdx.errors import InputError
from meterdx.history import History
from meterdx.models import registry
from meterdx.runs.releases import Releases
from meterdx.runs.run import Run, Summary, list_runs, new_run, now
from meterdx.settings import Settings
from meterdx.system.storage import write_json
from meterdx.workspace import Workspace

LIBRARIES = (
    "meterdx", "polars", "numpy", "scipy", "scikit-learn", "imbalanced-learn", "lightgbm", "keras",
    "onnxruntime",
)  # fmt: skip
# Settings that say where and when meterdx runs. They can hold secrets, and shape no model.
OPERATIONAL: dict[str, Any] = {
    "operation": True,
    "serve": True,
    "training": {"models", "cores", "dask_scheduler"},
}


def ingest(workspace: Workspace, settings: Settings, exports: Sequence[Path]) -> Summary:
    """Take the named exports, or else whatever is new in the inbox."""
    history = History(workspace, settings)
    required = Releases.load(workspace).card().get("columns", [])
    inbox = settings.operation.inbox or workspace.inbox
    if workspace.is_demo and {*(exports or inbox.iterdir())} - {workspace.simulated_export}:
        raise InputError(
            f"{workspace.root} holds the demo's simulated fleet, and takes no other exports. "
            "Name another folder with --workspace."
        )
    receipts = history.add(exports, required) if exports else history.add_inbox(inbox, required)
    return {
        "inbox": None if exports else str(inbox),
        "receipts": [asdict(receipt) for receipt in receipts],
        **history.counts(),
    }


def open_run(
    workspace: Workspace, settings: Settings, ingested: Summary, *, force: bool = False
) -> Run:
    """The run for today's records and settings.

    That is a complete run if nothing has changed, an unfinished one to carry on, or a new one.
    """
    if not ingested["exports"]:
        refused = "".join(f"\n{each['message']}" for each in ingested["receipts"])
        raise InputError(
            f"There is nothing to train on. Name an export, or put one in {ingested['inbox']}."
            + refused
        )
    history = History(workspace, settings)
    releases = Releases.load(workspace)
    models = registry.select(settings.training.models, releases.card().get("models", []))
    manifest = describe(history.records(), settings, models)
    for last in list_runs(workspace)[-1:]:
        if last.manifest["key"] != manifest["key"] or force:
            break
        same = last.manifest["models"] == models
        if not last.complete and same:
            last.note("ingest", ingested)
            return last
        covered = settings.training.models == "daily" and {*models} <= {*last.manifest["models"]}
        if last.complete and (same or covered) and not last["complete"]["failed_models"]:
            return last

    run = new_run(workspace)
    run.note("ingest", ingested)
    link(history.records_path(), run.records)
    history.rejected().write_parquet(run.folder / "rejected.parquet")
    known = {"exports": history.exports(), "simulated": workspace.is_demo}
    write_json(run.folder / "run.json", manifest | known)
    return run


def describe(records: pl.DataFrame, settings: Settings, models: list[str]) -> Summary:
    """A run's manifest. Its key is the same exactly when the work would be."""
    content = records.drop(schema.FILE, schema.LINE, strict=False)
    recipe = {
        "settings": settings.model_dump(mode="json", exclude=OPERATIONAL),
        "versions": {name: version(name) for name in LIBRARIES},
    }
    digest = hashlib.sha256(json.dumps([recipe, content.columns], sort_keys=True).encode())
    digest.update(content.hash_rows().to_numpy().tobytes())
    return {"started": now(), "key": digest.hexdigest(), "models": models, **recipe}


def link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    try:
        os.link(source, target)
    except OSError:  # network shares and FAT have no hard links
        shutil.copyfile(source, target)
