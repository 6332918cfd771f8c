"""The ledger's list of exports, and the names by which people point at one."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from meterdx.errors import DamagedError, InputError
from meterdx.system.storage import read_typed
from meterdx.wording import Notice

LEDGER = "ledger.json"
CELLS = "exports"
ID_LENGTH = 12
EDITIONS_LISTED = 20
LOST_LEDGER = "Restore it from a backup, or add the exports to a new workspace."
# A name that every shell passes on as it is, and that is no option.
PLAIN_NAME = r"\w[\w.+-]*"


@dataclass(frozen=True)
class Origin:
    """What a merge must know of an export, besides its rows."""

    id: str
    # The file's modification time.
    modified: float
    set_aside: bool = False
    by_ticket: bool = False
    # Up to this line it is an earlier edition over again.
    repeats_lines: int = 0


@dataclass(frozen=True)
class Entry:
    """One export. `today`, `headers` and `reading` record how it was read when it arrived."""

    name: str
    sha256: str
    added: str
    modified: float
    rows: int
    today: str
    headers: dict[str, str]
    reading: dict[str, Any]
    tables: list[dict[str, Any]] = field(default_factory=list)
    forgotten: bool = False
    set_aside: Notice | None = None
    accepted: bool = False
    # The name of the file's folder, which tells editions of one file from namesakes.
    folder: str | None = None
    # Its place among all the files that ever arrived, refused ones included.
    turn: int = 0
    # The file's size in bytes, and the line of its last row.
    size: int = 0
    lines: int = 0
    # The id of the earlier edition that this file starts with.
    extends: str | None = None
    # It was an upload that had stalled within a row, and the whole file has taken its place.
    superseded: bool = False
    # It is a laboratory's file, whose rows are placed by their ticket numbers alone.
    by_ticket: bool = False
    # Conventions: how it showed itself to be written, and what earlier exports settled for it.
    shown: dict[str, Any] | None = None
    recalled: dict[str, Any] | None = None

    @property
    def id(self) -> str:
        return self.sha256[:ID_LENGTH]


@dataclass(frozen=True)
class HeldExport:
    """An export in the history, as the rest of meterdx sees it."""

    id: str
    name: str
    sha256: str
    added: str
    rows: int
    headers: dict[str, str]
    # Why its fault types are left out of the records.
    set_aside: Notice | None
    # It was taken back, and is not to be doubted again.
    accepted: bool
    # The argument with which `forget` and `accept` take exactly this export.
    handle: str


def read_entries(folder: Path) -> list[Entry]:
    path = folder / LEDGER
    if not path.exists():
        if any((folder / CELLS).glob("*.parquet")):
            raise DamagedError(path, remedy=LOST_LEDGER)
        return []
    return read_typed(path, list[Entry])


def active(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.forgotten]


def origins(entries: list[Entry]) -> list[Origin]:
    held = active(entries)
    lines: dict[str | None, int] = {e.id: e.lines for e in held if not e.set_aside}
    return [
        Origin(e.id, e.modified, e.set_aside is not None, e.by_ticket, lines.get(e.extends, 0))
        for e in held
    ]


def describe(entries: list[Entry]) -> list[HeldExport]:
    # Withdrawn editions count, so that a command pasted twice cannot take a second export.
    editions = Counter(entry.name for entry in entries)
    return [
        HeldExport(
            id=entry.id,
            name=entry.name,
            sha256=entry.sha256,
            added=entry.added,
            rows=entry.rows,
            headers=entry.headers,
            set_aside=entry.set_aside,
            accepted=entry.accepted,
            handle=entry.name
            if editions[entry.name] == 1 and re.fullmatch(PLAIN_NAME, entry.name)
            else entry.id,
        )
        for entry in active(entries)
    ]


def find(entries: list[Entry], wanted: str, name: str, sha256: str | None) -> Entry:
    """The export that `wanted` means. As a path, it ends in `name` and has content `sha256`."""
    named = [entry for entry in entries if entry.name == name]
    found = [entry for entry in entries if len(wanted) >= 8 and entry.sha256.startswith(wanted)]
    found = found or named
    file = next((entry for entry in entries if entry.sha256 == sha256), None)
    if file and (wanted != name or len(found) != 1):
        # A file that is rewritten holds its newest edition, which may not be the one meant.
        found = [
            entry
            for entry in entries
            if entry is file or (entry.name == name and entry.folder in (file.folder, None))
        ]
    if len(found) == 1:
        return found[0]
    listed = "".join(
        f"\n  {entry.id}  {entry.added}  {entry.name}  {entry.rows:,} rows"
        + "  (set aside)" * bool(entry.set_aside)
        for entry in (found or entries)[-EDITIONS_LISTED:]
    )
    if found:
        raise InputError(f"Several exports are called {wanted}. Name one by its hash:{listed}")
    newest = f" The newest are:{listed}" if entries else ""
    raise InputError(f"The history holds no export {wanted}.{newest}")
