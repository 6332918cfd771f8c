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
from meterdx.fleet.spread import centred, steadiness
from meterdx.register.concerned import COMMISSIONED
from meterdx.scoring.probability import Array

# An alert is at least this probable, and at most this share of all alerts is expected to be false.
CONFIDENCE, FALSE_SHARE = 0.65, 0.09
MULTIPLES = {2: 0.1, 3: 0.5, 5: 0.25, 10: 0.12, 30: 0.03}
# Beforehand, a defect is taken to be there from the start, to set in later, or to be over.
ALWAYS, LATER, OVER = 0.6, 0.3, 0.1
ALL_CAUSES = 0.7
# What manufacturer and design may explain. Beyond it, the worst batch of an excellent manufacturer
# would be reported, and none of a dreadful one's.
DESIGN = (0.5, 3)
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
    shape: Array
    dispersion: float


def watch(
    model: FleetModel, by: Sequence[str], groups: Array, ignored: Array | None = None
) -> list[Episode]:
    """`groups` is each cohort's group by those attributes.

    Cohorts in `ignored` play no part in the test, though an episode's counts include them.
    """
    count = groups.max() + 1
    named = np.zeros(count, bool)
    named[groups[model.exposure.cohorts[by[-1]].is_not_null().to_numpy()]] = True
    channels = whole = _channels(model, by, groups, count)
    if ignored is not None and ignored.any():
        channels = _channels(model, by, np.where(ignored, count, groups), count)
    months = model.exposure.months
    coarse = _stretches(months, np.unique(np.linspace(0, months, POINTS + 1).round().astype(int)))
    tested = np.flatnonzero(named & (channels[0].observed[:, -1] >= MIN_FAILURES))
    evidence = np.full(count, -np.inf)
    for start in range(0, len(tested), CHUNK):
        some = tested[start : start + CHUNK]
        evidence[some] = logsumexp([_weigh(each, some, coarse) for each in channels], axis=(0, 2))
    chances = _chances(evidence[tested])
    least = _threshold(chances)
    fine = _stretches(months, np.arange(months + 1))
    in_service = np.bincount(groups, model.exposure.in_service)
    return [
        _describe(channels, whole, int(group), fine, float(chance), in_service[group] > 0)
        for group, chance in zip(tested, chances, strict=True)
        if chance >= least
    ]


def _channels(model: FleetModel, by: Sequence[str], groups: Array, count: int) -> list[_Channel]:
    """A batch is held against its manufacturer's others, and a place against its own batches."""
    batches = bool({"batch", COMMISSIONED} & {*by})
    own = all(name in model.terms.places for name in by)
    family = np.zeros(count + 1, int)
    family[groups] = model.exposure.cohort_family
    shape = (len(model.hazards), count + 1, model.exposure.months)
    observed, expected, doubt = np.zeros(shape), np.zeros(shape), np.zeros(shape[:2])
    for cause, hazard in enumerate(model.hazards):
        present = (cause, slice(groups.max() + 1))
        observed[present] = model.observed(hazard, groups)
        expected[present] = model.expected(hazard, groups, () if batches else by, own=own)
        if batches:
            effects, doubt[cause] = (each[family] for each in hazard.design_effects())
            expected[cause] *= (np.clip(np.exp(effects), *DESIGN) / np.exp(effects))[:, None]
    observed, expected, doubt = observed[:, :count], expected[:, :count], doubt[:, :count]
    parts = expected.sum(axis=2) / np.maximum(expected.sum(axis=(0, 2)), 1e-12)
    together = observed.sum(axis=0), expected.sum(axis=0), (parts**2 * doubt).sum(axis=0)
    if len(observed) == 1:
        return [_channel(None, 1, *together)]
    return [_channel(None, ALL_CAUSES, *together)] + [
        _channel(cause, (1 - ALL_CAUSES) / len(observed), *each)
        for cause, each in enumerate(zip(observed, expected, doubt, strict=True))
    ]


def _channel(
    cause: int | None, prior: float, observed: Array, expected: Array, doubt: Array
) -> _Channel:
    """`doubt` is the variance of the log of what is expected of each group."""
    expected = expected * _usual_course(observed, expected)
    centre, spread = centred(observed.sum(axis=1), expected.sum(axis=1))
    variation = np.clip(np.sqrt(1 / spread.shape + doubt), *VARIATION)
    seen, due = (np.pad(each.cumsum(axis=1), ((0, 0), (1, 0))) for each in (observed, expected))
    return _Channel(
        cause, prior, seen, centre * due, variation**-2, _dispersion(observed, expected)
    )


def _usual_course(observed: Array, expected: Array) -> Array:
    """Each month's ratio among the steady groups.

    An outbreak in one large group raises what is expected of all, and beside that the others'
    earlier months would look bad.
    """
    course = np.ones(observed.shape[1])
    for _ in range(3):
        levels = observed.sum(axis=1) / np.maximum(expected @ course, 1e-12)
        due = expected * levels[:, None]
        weights = steadiness(observed, due * course)
        course = (weights @ observed + MIN_FAILURES) / (weights @ due + MIN_FAILURES)
    return course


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
    shape = channel.shape[groups, None]
    counted = shape + observed[:, -1:] / channel.dispersion
    part = due / (shape * channel.dispersion + expected[:, -1:])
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


def _threshold(chances: Array) -> float:
    """The least probable alert that keeps the expected share of false ones within bounds."""
    ranked = -np.sort(-chances[chances >= CONFIDENCE])
    false = np.cumsum(1 - ranked) / np.arange(1, len(ranked) + 1)
    return float(ranked[false <= FALSE_SHARE].min(initial=1))


def _describe(
    channels: list[_Channel],
    whole: list[_Channel],
    group: int,
    stretches: tuple[Array, Array, Array],
    probability: float,
    in_service: bool,
) -> Episode:
    weights = np.array([_weigh(each, np.array([group]), stretches)[0] for each in channels])
    best = int(logsumexp(weights, axis=1).argmax())
    channel, weights = whole[best], np.exp(weights[best] - weights[best].max())
    starts, stops, _ = stretches
    running = stops == stops.max()
    active = bool(weights[running].sum() >= weights[~running].sum())
    at = int((weights * (running == active)).argmax())
    expected = float(channel.expected[group, stops[at]] - channel.expected[group, starts[at]])
    first, last = int(starts[at]), int(stops[at]) - 1
    return Episode(group, channel.cause, first, last, expected, probability, active and in_service)
