"""Which of a study's rivals won, by how much, and whether that could be noise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

FALSE_WINS = 0.05
NORMAL_95 = 1.96


@dataclass(frozen=True)
class Score:
    """One trial's score, and its 95% interval over test rows."""

    value: float
    interval: Sequence[float]

    @property
    def error(self) -> float:
        return (self.interval[1] - self.interval[0]) / (2 * NORMAL_95)


@dataclass(frozen=True)
class Rival:
    name: str
    mean: float
    # How far it is behind the winner, and how far chance alone could put it.
    behind: float
    noise: float

    @property
    def beaten(self) -> bool:
        return self.behind > self.noise


@dataclass(frozen=True)
class Verdict:
    winner: str
    mean: float
    # Best first.
    rivals: list[Rival]
    splits: int

    @property
    def tied(self) -> list[str]:
        return [rival.name for rival in self.rivals if not rival.beaten]


def judge(scores: Mapping[str, Mapping[int, Score]], test_per_training: float) -> Verdict | None:
    """`scores` are by rival and split, and higher is better. Only shared splits count."""
    if len(scores) < 2 or not (shared := sorted(set.intersection(*map(set, scores.values())))):
        return None
    values = {name: np.array([own[at].value for at in shared]) for name, own in scores.items()}
    winner, *others = sorted(values, key=lambda name: -values[name].mean())
    # The winner was picked for being ahead, so each comparison gets a share of the risk.
    sure = 1 - FALSE_WINS / max(len(others), 2)

    def rival(name: str) -> Rival:
        gaps, splits = values[winner] - values[name], len(shared)
        if splits == 1:
            error = math.hypot(*(scores[each][shared[0]].error for each in (winner, name)))
        else:
            # Splits share rows, so they agree more than fresh records would (Nadeau and Bengio).
            error = gaps.std(ddof=1) * math.sqrt(1 / splits + test_per_training)
        noise = stdtrit(splits - 1 or math.inf, sure) * error
        return Rival(name, float(values[name].mean()), float(gaps.mean()), float(noise))

    return Verdict(winner, float(values[winner].mean()), [*map(rival, others)], len(shared))
