"""Finds or makes the run that today's records and settings call for."""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from meterdx import schema
from meterdx.errors import DamagedError, InputError
from meterdx.history import HeldExport, History
from meterdx.models import registry
from meterdx.register import Edition, StoredRegister
from meterdx.releasing.incumbent import incumbent
from meterdx.runs.integrity import is_intact
from meterdx.runs.releases import Releases
from meterdx.runs.results import Ingested, Trained
from meterdx.runs.run import (
    MANIFEST,
    Completed,
    ExportUsed,
    Manifest,
    Run,
    list_runs,
    new_run,
    now,
)
from meterdx.settings import Settings
from meterdx.stages.ingest import counted
from meterdx.system.storage import plain, replacing, write_json
from meterdx.workspace import FORMAT, Workspace

LIBRARIES = (
    "meterdx", "polars", "numpy", "scipy", "scikit-learn", "imbalanced-learn", "lightgbm", "keras",
    "onnxruntime",
)  # fmt: skip
# Settings that say where and when meterdx runs. They can hold secrets, and shape no model.
OPERATIONAL: dict[str, Any] = {
    "operation": True,
    "serve": True,
    "fleet": {"register_path"},
    "training": {"models", "cores", "dask_scheduler"},
}


def open_run(
    workspace: Workspace, settings: Settings, ingested: Ingested, *, force: bool = False
) -> Run:
    """The run for today's records and settings.

    That is a complete run if nothing has changed, an unfinished one to carry on, or a new one.
    """
    if not ingested.exports:
        refused = "".join(f"\n{each['message']}" for each in ingested.receipts)
        raise InputError(
            f"There is nothing to train on. Name an export, or put one in {ingested.inbox}."
            + refused
        )
    history = History(workspace, settings)
    # The audit may have set exports aside since they were counted.
    ingested = replace(
        counted(history, ingested.inbox, ingested.receipts), notices=history.notices()
    )
    champion = incumbent(workspace, forced=force)
    models = registry.select(settings.training.models, champion.card.models if champion else [])
    held = history.exports()
    register = StoredRegister(workspace)
    records, edition = register.fill(history.records()), register.edition
    manifest = describe(records, settings, models, _since(workspace, held), edition)
    for last in list_runs(workspace)[-1:]:
        if force or not is_intact(last) or last.manifest.key != manifest.key:
            break
        same, done = last.manifest.models == models, last.find(Completed)
        if not done and same:
            last.keep(ingested)
            return last
        covered = settings.training.models == "daily" and {*models} <= {*last.manifest.models}
        if done and (same or covered) and not done.failed_models:
            return last

    resampling = (
        {} if force or settings.training.models == "all" else _resampling(workspace, manifest)
    )
    run = new_run(workspace)
    run.keep(ingested)
    if register.columns:
        with replacing(run.records) as draft:
            records.write_parquet(draft)
    else:
        link(history.records_path(), run.records)
    history.rejected().write_parquet(run.folder / "rejected.parquet")
    used = [ExportUsed(each.name, each.sha256, each.headers, each.set_aside) for each in held]
    manifest = replace(
        manifest,
        exports=used,
        resampling=resampling,
        conventions=plain(history.conventions()),
        simulated=workspace.is_demo,
        forced=force,
    )
    write_json(run.folder / MANIFEST, manifest)
    return run


def describe(
    records: pl.DataFrame,
    settings: Settings,
    models: list[str],
    since: date | None = None,
    edition: Edition | None = None,
) -> Manifest:
    content = records.drop(schema.FILE, schema.LINE, schema.EXPORT, strict=False)
    shaping = settings.model_dump(mode="json", exclude=OPERATIONAL)
    versions = {name: version(name) for name in LIBRARIES}
    recipe = [FORMAT, shaping, versions, str(since), content.columns, edition and edition.key]
    digest = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode())
    digest.update(content.hash_rows().to_numpy().tobytes())
    return Manifest(
        now(), digest.hexdigest(), models, shaping, versions, since=since, format=FORMAT
    )


def _resampling(workspace: Workspace, manifest: Manifest) -> dict[str, str]:
    """One more day does not change which method suits a model. The weekly run tries both again."""
    with suppress(DamagedError):
        for last in list_runs(workspace)[-1:]:
            if last.manifest.recipe == manifest.recipe:
                trials = {name: last.find(Trained, name) for name in manifest.models}
                return {name: trial.resampling for name, trial in trials.items() if trial}
    return {}


def _since(workspace: Workspace, held: list[HeldExport]) -> date | None:
    """The start of the latest lasting change whose exports have not been withdrawn."""
    used = {export.id for export in held if not export.set_aside}
    changes = Releases.load(workspace).changes
    return next((c.since for c in reversed(changes) if c.since and used & {*c.exports}), None)


def link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    try:
        os.link(source, target)
    except OSError:  # network shares and FAT have no hard links
        shutil.copyfile(source, target)
