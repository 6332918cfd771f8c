"""Ctrl-C and SIGTERM, acted on where it is safe.

A handler that raises does so at any line of any library, which may wrap or swallow the exception.
"""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager


@contextmanager
def noting_stops() -> Iterator[Sequence[int]]:
    """SIGINT and SIGTERM only lengthen the list that this yields. The main thread gets them."""
    caught: list[int] = []
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                before = signal.signal(number, lambda number, _: caught.append(number))
                stack.callback(signal.signal, number, before)
        yield caught


@contextmanager
def deferring_stops() -> Iterator[None]:
    """SIGINT and SIGTERM take effect when the block ends."""
    caught: Sequence[int] = ()
    try:
        with noting_stops() as caught:
            yield
    finally:
        for each in caught:
            signal.raise_signal(each)
