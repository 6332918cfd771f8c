"""A run's folder: what it was asked to do, what each stage found, and how it ended."""

import functools
import os
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

from meterdx.schema import Kinds
from meterdx.system.storage import read_json, write_json
from meterdx.workspace import Workspace

if TYPE_CHECKING:
    from meterdx.settings import Settings

Summary = dict[str, Any]
P = ParamSpec("P")

# The two sets of fitted files in a run: from the training rows, and from all rows.
TRIAL = "trial"
CANDIDATE = "candidate"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def records(self) -> Path:
        """The history's records as they were when the run began."""
        return self.folder / "records.parquet"

    @functools.cached_property
    def manifest(self) -> Summary:
        return dict(read_json(self.folder / "run.json"))

    @functools.cached_property
    def settings(self) -> "Settings":
        from meterdx.settings import Settings  # here, because `status` must start quickly

        return Settings.model_validate(self.manifest["settings"])

    @functools.cached_property
    def kinds(self) -> Kinds:
        import polars as pl

        from meterdx.exports import kinds_of

        names = pl.scan_parquet(self.records, glob=False).collect_schema()
        return kinds_of(names, self.settings.columns)

    def find(self, name: str) -> Summary | None:
        path = self.folder / "stages" / f"{name}.json"
        return read_json(path) if path.exists() else None

    def __getitem__(self, name: str) -> Summary:
        return dict(read_json(self.folder / "stages" / f"{name}.json"))

    def note(self, name: str, summary: Summary) -> None:
        write_json(self.folder / "stages" / f"{name}.json", summary)

    def forget(self, name: str) -> None:
        (self.folder / "stages" / f"{name}.json").unlink(missing_ok=True)

    @property
    def complete(self) -> bool:
        return self.find("complete") is not None

    @property
    def state(self) -> str:
        return "complete" if self.complete else "failed" if self.find("failed") else "unfinished"


def stage(work: Callable[Concatenate[Run, P], Summary]) -> Callable[Concatenate[Run, P], Summary]:
    """Do a stage once per run. Its summary, written last, is the proof that it finished.

    The summary's name is the function's, joined to its positional arguments.
    """

    @functools.wraps(work)
    def once(run: Run, /, *args: P.args, **kwargs: P.kwargs) -> Summary:
        name = "-".join([work.__name__, *map(str, args)])
        if run.find(name) is None:
            summary = work(run, *args, **kwargs)
            _flush(run.folder)
            run.note(name, summary)
        return run[name]

    return once


def _flush(folder: Path) -> None:
    """After a power cut, a summary must not vouch for files that never reached the disk."""
    for path in folder.rglob("*.*"):
        # A stage that runs beside this one may have just replaced the file.
        with suppress(FileNotFoundError, IsADirectoryError), path.open("rb+") as file:
            os.fsync(file.fileno())


def list_runs(workspace: Workspace) -> list[Run]:
    """Oldest first."""
    return [Run(path.parent) for path in sorted(workspace.runs.glob("*/run.json"))]


def new_run(workspace: Workspace) -> Run:
    """The number keeps runs in order even if the clock is set back."""
    numbers = (int(run.id.partition("-")[0]) for run in list_runs(workspace))
    name = f"{max(numbers, default=0) + 1:05}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    return Run(workspace.runs / name)


def prune(workspace: Workspace, keep: int, protected: Collection[str]) -> list[str]:
    """Remove all but the newest `keep` runs and the protected ones."""
    runs = list_runs(workspace)
    old = [run for run in runs[:-keep] if run.id not in protected]
    for run in old:
        (run.folder / "run.json").unlink()
    # Without its manifest a folder is no run, so a removal that was cut short ends here too.
    for folder in workspace.runs.glob("[0-9]*-*-*"):
        if not (folder / "run.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
    return [run.id for run in old]
