"""Files that only save work, and are written afresh if they are lost."""

from pathlib import Path

from meterdx.errors import DamagedError
from meterdx.system.storage import read_typed


def read_spare[T](path: Path, kind: type[T]) -> T | None:
    try:
        return read_typed(path, kind)
    except FileNotFoundError, DamagedError:
        return None
