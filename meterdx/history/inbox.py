"""The inbox: which files are new, which are still being written, and the order they came in."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from meterdx.errors import InputError
from meterdx.exports.files import display_name, list_files, natural_order, read_bytes, refusing
from meterdx.history.batch import Batch
from meterdx.history.receipt import Receipt
from meterdx.history.refusals import Offer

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
    def of(cls, path: Path) -> Arrival | None:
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


@dataclass(frozen=True)
class Seen:
    """A file as it was at the last look, so that it need not be opened again."""

    stamp: list[int]
    sha256: str


def take_inbox(folder: Path, batch: Batch, before: dict[str, Seen]) -> dict[str, Seen]:
    """Offer the files that have changed since `before`. Returns the next run's `before`."""
    files = _arrivals(folder)
    listed = {entry.sha256 for entry in batch.entries}
    seen, fresh = {}, {}
    for key, file in files.items():
        offer = Offer(file.name, file.folder, file.modified, display_name(file.path), key)
        note = before.get(key)
        if note is None or note.stamp != file.stamp:
            fresh[file] = offer
        elif note.sha256 in listed:
            seen[key] = note
        elif refusal := batch.refused.get((key, note.sha256)):
            seen[key] = note
            batch.report(refusal, Receipt(file.name, "still-refused", refusal.message))
        else:
            # It was here before, but its turn is not on record. Its age is the next best thing.
            earlier = (entry.turn for entry in batch.entries if entry.modified <= file.modified)
            fresh[file] = replace(offer, turn=max(earlier, default=-1))
    seen |= _offer(fresh, batch)
    batch.refused = {
        key: replace(offer, standing=seen[key[0]].sha256 == key[1])
        if key[0] in seen and offer.file
        else offer
        for key, offer in batch.refused.items()
        if offer.file in (None, *files)
    }

    def read(offer: Offer) -> bytes | None:
        if not (offer.file and offer.sha256):
            return None
        if (copy := batch.kept_copy(offer)).exists():
            return _read_if_same(copy, offer)
        return _read_if_same(files[offer.file].path, offer) if offer.standing else None

    batch.try_again(read)
    return seen


def _offer(fresh: dict[Arrival, Offer], batch: Batch) -> dict[str, Seen]:
    seen = {}
    writing = _still_being_written(list(fresh))
    for file in _in_order(list(fresh)):
        offer = fresh[file]
        try:
            with refusing(file.name):
                data = None if file in writing else read_bytes(file.path)
        except InputError as error:
            # Not noted as seen: mending its permissions changes neither its size nor its time.
            batch.cannot_open(offer, str(error))
            continue
        if data is None or not file.unchanged():
            waiting = Receipt(file.name, "waiting", f"{file.name} is still being written.")
            batch.report(offer, waiting)
        else:
            seen[offer.key[0]] = Seen(file.stamp, batch.offer(offer, data).sha256)
    return seen


def _read_if_same(path: Path, offer: Offer) -> bytes | None:
    with suppress(InputError):
        data = read_bytes(path)
        return data if hashlib.sha256(data).hexdigest() == offer.sha256 else None
    return None


def is_as_seen(folder: Path, before: dict[str, Seen]) -> bool:
    stamps = {key: file.stamp for key, file in _arrivals(folder).items()}
    return stamps == {key: note.stamp for key, note in before.items()}


def _arrivals(folder: Path) -> dict[str, Arrival]:
    """The inbox's files. One of an unknown kind is listed, so that it is refused and not lost."""
    return {
        display_name(path.relative_to(folder).as_posix()): arrival
        for path in list_files(folder)
        if path.suffix.lower() not in UNFINISHED + NOT_DATA and (arrival := Arrival.of(path))
    }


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
