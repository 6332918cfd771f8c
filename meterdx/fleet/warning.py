"""Early warning of a batch, a manufacturer or a place that fails too often.

Each group's record is weighed under two accounts. Either it is ordinary, with a steady rate within
the spread of the others. Or for some stretch of months one fault type, or all, ran at a multiple of
that. The odds between the two are a martingale while the group is ordinary, so looking every day
raises no more false alerts than looking once (Ville's inequality), which is not so for a p-value.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, logsumexp

from meterdx.fleet.model import FleetModel
from meterdx.fleet.spread import centred
from meterdx.register.concerned import COMMISSIONED
from meterdx.scoring.probability import Array

# So at most a tenth of the alerts are false, even if each has only just come in.
CONFIDENCE = 0.9
MULTIPLES = {2: 0.2, 3: 0.35, 5: 0.25, 10: 0.15, 30: 0.05}
# Beforehand, a defect is taken to be there from the start, to set in later, or to be over.
ALWAYS, LATER, OVER = 0.6, 0.3, 0.1
# However wide a fleet's spread, a group at thrice the usual rate is worth a look.
VARIATION = (0.1, 0.35)
MIN_FAILURES, MIN_RATIO = 5, 1.5
# Stretches that are over are first looked for between this many points.
POINTS = 12
CHUNK = 500


@dataclass(frozen=True)
class Episode:
    """A group's months of too many failures. `cause` is None if all causes took part."""

    group: int
    cause: int | None
    first_month: int
    last_month: int
    observed: float
    expected: float
    probability: float
    active: bool


@dataclass(frozen=True)
class _Channel:
    """One cause or all. Counts are running totals, (groups, months + 1), from zero."""

    cause: int | None
    prior: float
    observed: Array
    expected: Array
    shape: float
    dispersion: float


def watch(
    model: FleetModel, by: Sequence[str], groups: Array, ignored: Array | None = None
) -> list[Episode]:
    """`groups` is each cohort's group by those attributes. Cohorts in `ignored` play no part."""
    count = groups.max() + 1
    named = np.zeros(count, bool)
    named[groups[model.exposure.cohorts[by[-1]].is_not_null().to_numpy()]] = True
    if ignored is not None:
        groups = np.where(ignored, count, groups)
    # A batch is held against its manufacturer's others, and a place against its own batches' rates.
    without = () if {"batch", COMMISSIONED} & {*by} else by
    own = all(name in model.terms.places for name in by)
    observed = np.array([model.observed(each, groups)[:count] for each in model.hazards])
    expected = np.array(
        [model.expected(each, groups, without, own=own)[:count] for each in model.hazards]
    )
    several = len(observed) > 1
    channels = [_channel(None, 0.5 if several else 1, observed.sum(axis=0), expected.sum(axis=0))]
    if several:
        channels += [
            _channel(cause, 0.5 / len(observed), observed[cause], expected[cause])
            for cause in range(len(observed))
        ]
    months = model.exposure.months
    coarse = _stretches(months, np.unique(np.linspace(0, months, POINTS + 1).round().astype(int)))
    tested = np.flatnonzero(
        named[: observed.shape[1]] & (observed.sum(axis=(0, 2)) >= MIN_FAILURES)
    )
    evidence = np.full(count, -np.inf)
    for start in range(0, len(tested), CHUNK):
        some = tested[start : start + CHUNK]
        evidence[some] = logsumexp([_weigh(each, some, coarse) for each in channels], axis=(0, 2))
    chances = _chances(evidence[tested])
    fine = _stretches(months, np.arange(months + 1))
    in_service = np.bincount(groups, model.exposure.in_service)
    return [
        _describe(channels, int(group), fine, float(chance), in_service[group] > 0)
        for group, chance in zip(tested, chances, strict=True)
        if chance >= CONFIDENCE
    ]


def _channel(cause: int | None, prior: float, observed: Array, expected: Array) -> _Channel:
    centre, spread = centred(observed.sum(axis=1), expected.sum(axis=1))
    variation = np.clip(spread.shape**-0.5, *VARIATION)
    totals = (
        np.pad(each.cumsum(axis=1), ((0, 0), (1, 0))) for each in (observed, centre * expected)
    )
    return _Channel(
        cause, prior, next(totals), next(totals), variation**-2, _dispersion(observed, expected)
    )


def _dispersion(observed: Array, expected: Array) -> float:
    """How much faults bunch, as when one visit finds many, from how neighbouring months differ."""
    both, due = observed[:, 1:] + observed[:, :-1], expected[:, 1:] + expected[:, :-1]
    share = expected[:, 1:] / np.maximum(due, 1e-12)
    cells = (both >= 2) & (share > 0.2) & (share < 0.8)
    both, share = both[cells], share[cells]
    squares = (observed[:, 1:][cells] - both * share) ** 2 / (both * share * (1 - share))
    # The cap keeps one outbreak from passing for a habit.
    return max(1.0, float((np.minimum(squares, 25).sum() + 20) / (len(squares) + 20)))


def _stretches(months: int, points: Array) -> tuple[Array, Array, Array]:
    """Each stretch's first month, the month after its last, and its log prior."""
    starts, stops = (points[:-1][each] for each in np.triu_indices(len(points) - 1, 1))
    priors = [
        np.full(1, ALWAYS),
        np.full(months - 1, LATER / months),
        np.full(len(starts), OVER) / len(starts),
    ]
    return (
        np.concatenate([np.arange(months), starts]),
        np.concatenate([np.full(months, months), stops]),
        np.log(np.concatenate(priors)),
    )


def _weigh(channel: _Channel, groups: Array, stretches: tuple[Array, Array, Array]) -> Array:
    """(groups, stretches): log of prior times Bayes factor, over all ordinary levels."""
    starts, stops, priors = stretches
    observed, expected = channel.observed[groups], channel.expected[groups]
    inside, due = (each[:, stops] - each[:, starts] for each in (observed, expected))
    counted = channel.shape + observed[:, -1:] / channel.dispersion
    part = due / (channel.shape * channel.dispersion + expected[:, -1:])
    factors = [
        np.log(weight)
        + inside / channel.dispersion * np.log(times)
        - counted * np.log1p((times - 1) * part)
        for times, weight in MULTIPLES.items()
    ]
    telling = (inside >= MIN_FAILURES) & (inside >= MIN_RATIO * due) & (due > 0)
    return np.where(telling, np.logaddexp.reduce(factors) + priors + np.log(channel.prior), -np.inf)


def _chances(evidence: Array) -> Array:
    """The probability of a defect, given how common defects are in this fleet."""
    share = 0.05
    for _ in range(20):
        share = min((expit(evidence + logit(share)).sum() + 0.5) / (len(evidence) + 20), 0.2)
    return np.asarray(expit(evidence + logit(share)))


def _describe(
    channels: list[_Channel],
    group: int,
    stretches: tuple[Array, Array, Array],
    probability: float,
    in_service: bool,
) -> Episode:
    weights = np.array([_weigh(each, np.array([group]), stretches)[0] for each in channels])
    best = int(logsumexp(weights, axis=1).argmax())
    channel, weights = channels[best], np.exp(weights[best] - weights[best].max())
    starts, stops, _ = stretches
    running = stops == stops.max()
    active = bool(weights[running].sum() >= weights[~running].sum())
    at = int((weights * (running == active)).argmax())
    observed, expected = (
        float(each[group, stops[at]] - each[group, starts[at]])
        for each in (channel.observed, channel.expected)
    )
    first, last = int(starts[at]), int(stops[at]) - 1
    return Episode(
        group, channel.cause, first, last, observed, expected, probability, active and in_service
    )
