"""A run's folder: what it was asked to do, what each stage found, and how it ended."""

import functools
import os
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from meterdx.errors import DamagedError
from meterdx.schema import Kinds
from meterdx.system.storage import read_typed, write_json
from meterdx.wording import Notice
from meterdx.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl

    from meterdx.settings import Settings

# What a command prints with --json.
Summary = dict[str, Any]

# The fits that every run makes: on the training rows, and on all rows.
TRIAL = "trial"
CANDIDATE = "candidate"
FOLDERS = "[0-9]*-*-*"
MANIFEST = "run.json"
# In a model's folder: what it made of the rows that tune and score it.
EVIDENCE = "evidence.npz"
# Settings that change what a run writes, and nothing that it learns.
PRESENTATION = ("language", "actions", "diagnosis", "fleet")
REPLACE = (
    "Restore it from a backup, go back to the previous champion with `meterdx rollback`, or train "
    "a new one with `meterdx train --force`."
)


class Result(Protocol):
    STAGE: ClassVar[str]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class ExportUsed:
    name: str
    sha256: str
    headers: dict[str, str]
    set_aside: Notice | None = None


@dataclass(frozen=True)
class Manifest:
    started: str
    # The same exactly when the work would be.
    key: str
    models: list[str]
    settings: dict[str, Any]
    versions: dict[str, str]
    exports: list[ExportUsed] = field(default_factory=list)
    conventions: list[dict[str, Any]] = field(default_factory=list)
    simulated: bool = False
    forced: bool = False
    # After a lasting change, earlier faults are not learned from.
    since: date | None = None
    # The method that did best for each model when a run last tried more than one.
    resampling: dict[str, str] = field(default_factory=dict)
    format: int = 1

    @property
    def recipe(self) -> tuple[object, ...]:
        """All that shapes a model, but for the records."""
        shaping = {name: each for name, each in self.settings.items() if name not in PRESENTATION}
        return shaping, self.versions, self.since


@dataclass(frozen=True)
class Completed:
    STAGE: ClassVar[str] = "complete"
    at: str
    failed_models: list[str]


@dataclass(frozen=True)
class Failed:
    STAGE: ClassVar[str] = "failed"
    at: str
    error: str


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def started(self) -> str:
        return datetime.strptime(self.id[-15:] + "Z", "%Y%m%d-%H%M%S%z").isoformat()

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.folder.parents[1])

    @property
    def records(self) -> Path:
        """The history's records as they were when the run began."""
        return self.folder / "records.parquet"

    def table(self, name: str) -> pl.DataFrame:
        import polars as pl  # here and below, because `status` must start quickly

        path = self.folder / f"{name}.parquet"
        try:
            return pl.read_parquet(path, glob=False)
        except (FileNotFoundError, pl.exceptions.PolarsError) as error:
            raise DamagedError(path, error, REPLACE) from None

    @functools.cached_property
    def manifest(self) -> Manifest:
        return read_typed(self.folder / MANIFEST, Manifest, REPLACE)

    @functools.cached_property
    def settings(self) -> Settings:
        from meterdx.settings import Settings

        return Settings.stored(self.manifest.settings)

    @functools.cached_property
    def kinds(self) -> Kinds:
        import polars as pl

        from meterdx.exports import kinds_of

        names = pl.scan_parquet(self.records, glob=False).collect_schema()
        return kinds_of(names, self.settings.columns)

    def get[R: Result](self, kind: type[R], *which: object) -> R:
        """A stage's result. `which` tells apart those of a stage that runs more than once."""
        return read_typed(self._path(kind, which), kind)

    def find[R: Result](self, kind: type[R], *which: object) -> R | None:
        """As `get`, but a result that is missing or damaged is one to work out again."""
        with suppress(DamagedError):
            return self.get(kind, *which)
        return None

    def keep[R: Result](self, result: R, *which: object) -> R:
        """Written after all that the stage wrote, a result is the proof that it finished."""
        _flush(self.folder)
        write_json(self._path(type(result), which), result)
        return self.get(type(result), *which)

    def forget(self, kind: type[Result], *which: object) -> None:
        self._path(kind, which).unlink(missing_ok=True)

    def _path(self, kind: type[Result], which: tuple[object, ...]) -> Path:
        return self.folder / "stages" / f"{'-'.join(map(str, (kind.STAGE, *which)))}.json"

    @property
    def complete(self) -> bool:
        return self.find(Completed) is not None

    @property
    def state(self) -> str:
        return "complete" if self.complete else "failed" if self.find(Failed) else "unfinished"


def stage[R: Result, *Which](
    kind: type[R],
) -> Callable[[Callable[[Run, *Which], R]], Callable[[Run, *Which], R]]:
    """Do a stage once for each run and each value of its other arguments."""

    def decorate(work: Callable[[Run, *Which], R]) -> Callable[[Run, *Which], R]:
        @functools.wraps(work)
        def once(run: Run, /, *which: *Which) -> R:
            return run.find(kind, *which) or run.keep(work(run, *which), *which)

        return once

    return decorate


def _flush(folder: Path) -> None:
    """After a power cut, a result must not vouch for files that never reached the disk."""
    for path in folder.rglob("*.*"):
        # A stage that runs beside this one may have just replaced the file.
        with suppress(FileNotFoundError, IsADirectoryError):
            _sync(path, path.stat().st_ctime_ns)


@functools.lru_cache(maxsize=4096)
def _sync(path: Path, _changed: int) -> None:
    """Once for each state of a file."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def list_runs(workspace: Workspace) -> list[Run]:
    """Oldest first."""
    return [Run(path.parent) for path in sorted(workspace.runs.glob(f"*/{MANIFEST}"))]


def new_run(workspace: Workspace) -> Run:
    """The number keeps runs in order even if the clock is set back."""
    numbers = (int(folder.name.partition("-")[0]) for folder in workspace.runs.glob(FOLDERS))
    name = f"{max(numbers, default=0) + 1:05}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    return Run(workspace.runs / name)


def prune(workspace: Workspace, keep: int, protected: Collection[str]) -> list[str]:
    """Remove all but the newest `keep` runs and the protected ones."""
    runs = list_runs(workspace)
    old = [run for run in runs[:-keep] if run.id not in protected]
    for run in old:
        (run.folder / MANIFEST).unlink()
    # Without its manifest a folder is no run, so a removal that was cut short ends here too.
    for folder in workspace.runs.glob(FOLDERS):
        if not (folder / MANIFEST).exists() and folder.name not in protected:
            shutil.rmtree(folder, ignore_errors=True)
    return [run.id for run in old]
