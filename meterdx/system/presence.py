"""Files that say "this process is still at it". They are locks, so they cannot outlive a crash."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

# Whoever checks for a presence holds its lock for an instant.
WAIT_SECONDS = 2


@contextmanager
def present(path: Path) -> Iterator[None]:
    """Raises TimeoutError if another process is present there. A killed one leaves its file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path, timeout=WAIT_SECONDS, thread_local=False):
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def is_present(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
