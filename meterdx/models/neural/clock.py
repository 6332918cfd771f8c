"""The time limit and the progress line, shared by pretraining and training."""

import time
from collections.abc import Callable

REPORT_SECONDS = 3


class Clock:
    def __init__(self, limit: float, progress: Callable[[str], None]) -> None:
        self._limit, self._progress = limit, progress
        self._started = time.perf_counter()
        self._next_report = 0.0

    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    def expired(self, share: float = 1) -> bool:
        return self.elapsed() >= share * self._limit

    def report(self, line: str) -> None:
        if self.elapsed() >= self._next_report:
            self._next_report = self.elapsed() + REPORT_SECONDS
            self._progress(line)
