"""Steps that Ctrl-C or a cancel must not part."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def deferring_stops() -> Iterator[None]:
    """SIGINT and SIGTERM take effect when the block ends. Only the main thread gets them."""
    caught: list[int] = []
    try:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    before = signal.signal(number, lambda number, _: caught.append(number))
                    stack.callback(signal.signal, number, before)
            yield
    finally:
        for each in caught:
            signal.raise_signal(each)
