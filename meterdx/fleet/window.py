"""When faults were recorded. Service before or after that shows nothing about failure rates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from meterdx.scoring.probability import Array

# A silence in which this many faults were due is not chance.
DUE_BEFORE, DUE_AFTER = 4, 30
# Up to this share of the faults may be strays, dated before records began in earnest.
STRAYS = 0.02
NEGLIGIBLE = 1e-3
YEAR = 365
LONGEST = 30 * YEAR
# Holidays are silent too, and so is most of each month if faults are dated by the month.
SHORTEST_GAP = 32
NEARLY_SILENT = 0.15


@dataclass(frozen=True)
class Gap:
    """Days on which only a `share` of the faults seems to have been recorded."""

    first: int
    last: int
    share: float


def meter_days(spans: tuple[Array, Array, Array], first: int, last: int) -> Array:
    """The meters in service on each day. A span is a first day, a day of removal and a count."""
    started, ended, meters = spans
    size = last - first + 1
    entries, exits = (
        np.bincount(np.clip(each - first, 0, size), meters, size + 1) for each in (started, ended)
    )
    return np.cumsum(entries - exits)[:size]


def recorded_days(faults: Array, spans: tuple[Array, Array, Array], as_of: int) -> tuple[int, int]:
    """The first and the last day of the records."""
    origin = int(min(spans[0].min(), faults.min()))
    faults = np.sort(faults) - origin
    served = np.concatenate([[0], np.cumsum(meter_days(spans, origin, as_of))])
    end = len(served) - 1

    def rate(start: Array, stop: Array) -> Array:
        start, stop = np.maximum(start, 0), np.minimum(stop, end)
        count = np.searchsorted(faults, stop) - np.searchsorted(faults, start)
        return np.asarray(count / np.maximum(served[stop] - served[start], 1))

    starts = np.unique(faults[: int(STRAYS * len(faults)) + 1])
    earlier = np.searchsorted(faults, starts)
    due = rate(starts, starts + YEAR) * served[starts]
    # The log likelihood ratio of a step in the rate on each of these days.
    step = due - earlier + xlogy(earlier, earlier / np.maximum(due, 1e-9))
    # Young meters may fail far less than they will a year on, so only the month after can show
    # that the faults before a day are strays.
    recently = rate(starts - YEAR, starts)
    abrupt = (earlier == 0) | (recently * 10 < rate(starts, starts + YEAR // 12))
    step[~abrupt | ((earlier > 0) & (step < DUE_AFTER))] = 0
    first = starts[step.argmax()] if step.max() > DUE_BEFORE else 0
    # One meter dated 1950 by mistake must not add decades of empty months.
    thin = np.searchsorted(served, NEGLIGIBLE * served[-1]) - YEAR
    first = max(first, min(thin, faults[np.searchsorted(faults, faults[-1] - LONGEST)]))

    newest = faults[-1] + 1
    silent = rate(np.maximum(newest - YEAR, first), newest) * (served[end] - served[newest])
    # A weekend's faults come in afterwards.
    stopped = silent > DUE_AFTER and end - newest > 7
    return origin + int(first), origin + int(faults[-1]) if stopped else as_of


def gaps(faults: Array) -> list[Gap]:
    """Stretches with a small part of the faults that came both before them and after."""
    origin = int(faults.min())
    daily = np.bincount(faults - origin)
    total, starts = np.concatenate([[0], daily.cumsum()]), np.arange(len(daily) - SHORTEST_GAP)

    def rate(start: Array, stop: Array) -> Array:
        start, stop = np.maximum(start, 0), np.minimum(stop, len(daily))
        return np.asarray((total[stop] - total[start]) / np.maximum(stop - start, SHORTEST_GAP))

    stops = starts + SHORTEST_GAP
    usual = np.minimum(rate(starts - YEAR // 2, starts), rate(stops, stops + YEAR // 2))
    quiet = (usual * SHORTEST_GAP > DUE_AFTER) & (rate(starts, stops) < NEARLY_SILENT * usual)
    covered = np.convolve(quiet, np.ones(SHORTEST_GAP)) > 0 if quiet.any() else quiet
    found = []
    for first, stop in np.flatnonzero(np.diff(covered, prepend=False, append=False)).reshape(-1, 2):
        share = daily[first:stop].mean() / usual[first]
        found.append(Gap(origin + int(first), origin + int(stop) - 1, min(float(share), 1)))
    return found
