"""Writes that a kill, a power cut or a full disk cannot leave half done."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from meterdx.errors import RESTORE, DamagedError

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to; it takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except Exception as error:
        if is_full_disk(error):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def is_full_disk(error: Exception) -> bool:
    """By its text, since Polars and XlsxWriter each wrap it in an error of their own."""
    return os.strerror(errno.ENOSPC) in str(error)


def plain(value: Any) -> Any:
    """Dataclasses, dates, and NumPy's arrays and numbers as JSON's own types."""
    return msgspec.to_builtins(value, enc_hook=lambda array: array.tolist())


def write_json(path: Path, value: Any) -> None:
    text = msgspec.json.encode(plain(value))
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(text, indent=1))


def read_json(path: Path) -> Any:
    try:
        return msgspec.json.decode(path.read_bytes())
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedError(path, error) from None


def read_typed[T](path: Path, kind: type[T], remedy: str = RESTORE) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedError(path, error, remedy) from None
    except FileNotFoundError:
        raise DamagedError(path, None, remedy) from None
