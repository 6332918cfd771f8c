"""When a family's excess of one fault type began, and whether it goes on."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from meterdx.scoring.probability import Array

# An excess has ended once what came after it is 100 times likelier without it.
ENDED = np.log(100)
# A shorter silence may be the season, or the laboratory's delay.
MIN_SILENT_DAYS = 180


@dataclass(frozen=True)
class Episode:
    since: date
    until: date
    active: bool


def find_episode(days: Array, hit: Array, expected: Array, today: date) -> Episode:
    """The run of a family's failures in which the type is most clearly too common (CUSUM).

    Per failure, oldest first: its date, whether it is of the type, and the chance that it would be.
    """
    run = slice(0, len(hit))
    for _ in range(3):
        hits, due, rows = hit[run].sum(), expected[run].sum(), len(hit[run])
        odds_ratio = max(hits / (rows - hits + 0.5) / (due / (rows - due + 0.5)), 1.1)
        evidence = np.r_[0, np.cumsum(np.log(odds_ratio**hit / (1 + (odds_ratio - 1) * expected)))]
        stop = int(np.argmax(evidence - np.minimum.accumulate(evidence)))
        run = slice(int(np.argmin(evidence[:stop])), stop)
    since, until = days[run.start].item(), days[stop - 1].item()
    # A family that was withdrawn has no later failures to speak against its defect.
    silent = (today - days[hit][-1].item()).days
    missed = silent * hit[run].sum() / max((until - since).days, 1)
    withdrawn = silent > MIN_SILENT_DAYS and missed > ENDED
    return Episode(since, until, bool(evidence[stop] - evidence[-1] < ENDED and not withdrawn))
