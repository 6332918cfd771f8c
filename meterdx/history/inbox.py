"""The inbox: which files are new, which are still being written, and the order they came in."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from meterdx.errors import InputError
from meterdx.exports.files import display_name, list_files, natural_order, read_bytes, refusing
from meterdx.history.batch import Batch
from meterdx.history.receipt import Receipt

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
    def name(self) -> str:
        return display_name(self.path.name)

    @property
    def folder(self) -> str:
        return display_name(self.path.absolute().parent.name)

    @property
    def stamp(self) -> list[int]:
        return [self.size, self.modified_ns]

    @property
    def modified(self) -> float:
        return self.modified_ns / 1e9

    def unchanged(self) -> bool:
        return self == self.of(self.path)


def take_inbox(
    folder: Path, batch: Batch, before: dict[str, Any], terms: str
) -> tuple[list[Receipt], dict[str, Any]]:
    """Offer the files that have changed since `before`. Returns the next run's `before` too.

    `terms` stands for whatever decides if a file is refused, apart from the file itself.
    """
    listed = {entry.sha256 for entry in batch.entries}
    seen: dict[str, Any] = {}
    receipts, fresh = [], {}
    for file in _arrivals(folder):
        key = display_name(file.path.relative_to(folder).as_posix())
        note = before.get(key, {})
        if note.get("stamp") != file.stamp:
            fresh[file] = key
        elif note["sha256"] in listed:
            seen[key] = note
        elif note["refusal"] and note["terms"] == terms:
            seen[key] = note
            receipts.append(Receipt(file.name, "still-refused", note["refusal"]))
        else:
            fresh[file] = key
    now = datetime.now(UTC).isoformat(timespec="seconds")
    writing = _still_being_written(list(fresh))
    for file in _in_order(list(fresh)):
        try:
            with refusing(file.name):
                data = None if file in writing else read_bytes(file.path)
        except InputError as error:
            # Not remembered: mending a file's permissions changes neither its size nor its time.
            receipts.append(Receipt(file.name, "refused", str(error)))
            continue
        if data is None or not file.unchanged():
            receipts.append(Receipt(file.name, "waiting", f"{file.name} is still being written."))
            continue
        receipt, sha256 = batch.offer(file.name, data, file.modified, file.folder, revive=False)
        refusal = receipt.message if receipt.outcome == "refused" else None
        receipts.append(receipt)
        seen[fresh[file]] = {
            "stamp": file.stamp,
            "sha256": sha256,
            "terms": terms,
            "refusal": refusal,
            "since": refusal and (before.get(fresh[file], {}).get("since") or now),
        }
    return receipts, seen


def _arrivals(folder: Path) -> list[Arrival]:
    """The inbox's files. One of an unknown kind is listed, so that it is refused and not lost."""
    files = (
        path for path in list_files(folder) if path.suffix.lower() not in UNFINISHED + NOT_DATA
    )
    return [arrival for path in files if (arrival := Arrival.of(path))]


def _in_order(files: list[Arrival]) -> list[Arrival]:
    """By modification time, and by name among files that were copied in together."""
    batches, batch, last = {}, 0, 0.0
    for file in sorted(files, key=lambda file: file.modified_ns):
        batch += file.modified - last > TOGETHER_SECONDS
        batches[file], last = batch, file.modified
    return sorted(files, key=lambda file: (batches[file], natural_order(file.path)))


def _still_being_written(files: list[Arrival]) -> set[Arrival]:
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
