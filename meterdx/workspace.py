"""The folder that holds one fleet's history, runs and champion."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from meterdx.errors import InputError
from meterdx.system.storage import PARTIAL, read_json, write_json

FORMAT = 2
MARKER = "workspace.json"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, root: Path | str) -> Self:
        """Open a workspace without writing to it. One that doesn't exist yet is empty."""
        workspace = cls(Path(root).expanduser().resolve())
        if workspace.root.is_file():
            raise InputError(f"The workspace {root} is a file. Name a folder.")
        found = workspace.format
        if found > FORMAT:
            raise InputError(
                f"The workspace {root} has format {found}, and this meterdx reads formats up to "
                f"{FORMAT}. Upgrade meterdx; the workspace was not touched."
            )
        return workspace

    @classmethod
    def create(cls, root: Path | str, *, demo: bool = False) -> Self:
        """Open a workspace for writing, making it if need be."""
        workspace = cls.open(root)
        if not workspace.exists:
            workspace.mark(demo=demo)
        workspace.inbox.mkdir(exist_ok=True)
        return workspace

    def mark(self, *, demo: bool) -> None:
        write_json(self.root / MARKER, {"format": FORMAT, "demo": demo})

    @property
    def format(self) -> int:
        return self._marker().get("format", FORMAT)

    def _marker(self) -> dict[str, int]:
        return read_json(self.root / MARKER) if self.exists else {}

    @property
    def exists(self) -> bool:
        return (self.root / MARKER).exists()

    @property
    def is_demo(self) -> bool:
        return bool(self._marker().get("demo"))

    @property
    def simulated_export(self) -> Path:
        """The one export that a demo workspace takes."""
        return self.root / "simulated.csv"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def history(self) -> Path:
        return self.root / "history"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def releases(self) -> Path:
        return self.root / "releases.json"

    @property
    def latest(self) -> Path:
        """The newest report and work list, under names that never change."""
        return self.root / "latest"

    @contextmanager
    def locked(self, on_wait: Callable[[str], None] = lambda _: None) -> Iterator[None]:
        """Be the only writer. The operating system frees the lock when this process dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.root / "lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            on_wait("Another run is using this workspace. Waiting for it to finish.")
            lock.acquire()
        try:
            for leftover in self.history.rglob(f".*{PARTIAL}"):
                leftover.unlink()
            yield
        finally:
            lock.release()
