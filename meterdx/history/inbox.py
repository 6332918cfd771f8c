"""The inbox: which files are new, which are still being written, and the order they came in."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from meterdx.exports.files import list_files, natural_order

# A file younger than this may still be growing, so it is watched for a moment.
YOUNG_SECONDS = 60.0
QUIET_SECONDS = 1.5
# Files whose times follow one another this closely were copied in together.
TOGETHER_SECONDS = 2.0
UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", ".download")
NOT_DATA = (".md", ".log", ".ini", ".db", ".toml", ".done", ".ok", ".md5", ".sha256", ".lock")


@dataclass(frozen=True)
class Arrival:
    path: Path
    size: int
    modified_ns: int

    @classmethod
    def of(cls, path: Path) -> "Arrival | None":
        try:
            status = path.stat()
        except OSError:
            return None
        return cls(path, status.st_size, status.st_mtime_ns)

    @property
    def modified(self) -> float:
        return self.modified_ns / 1e9

    def unchanged(self) -> bool:
        return self == self.of(self.path)


def arrivals(folder: Path) -> list[Arrival]:
    """The inbox's files. One of an unknown kind is listed, so that it is refused and not lost."""
    files = (
        path for path in list_files(folder) if path.suffix.lower() not in UNFINISHED + NOT_DATA
    )
    return [arrival for path in files if (arrival := Arrival.of(path))]


def in_order(files: list[Arrival]) -> list[Arrival]:
    """By modification time, and by name among files that were copied in together."""
    batches, batch, last = {}, 0, 0.0
    for file in sorted(files, key=lambda file: file.modified_ns):
        batch += file.modified - last > TOGETHER_SECONDS
        batches[file], last = batch, file.modified
    return sorted(files, key=lambda file: (batches[file], natural_order(file.path)))


def still_being_written(files: list[Arrival]) -> set[Arrival]:
    if not files:
        return set()
    started = time.monotonic()
    writing = _open_for_writing()
    if any(abs(time.time() - file.modified) < YOUNG_SECONDS for file in files):
        time.sleep(max(QUIET_SECONDS - (time.monotonic() - started), 0))
    return {file for file in files if not file.unchanged() or str(file.path.resolve()) in writing}


def _open_for_writing() -> set[str]:
    """As far as this user may see, and only on systems that tell how a file was opened."""
    import psutil

    paths: set[str] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            paths |= {
                file.path for file in process.open_files() if getattr(file, "mode", "r") != "r"
            }
    return paths
