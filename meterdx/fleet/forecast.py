"""Failures to come among the meters in service, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import stats

from meterdx.errors import InputError
from meterdx.fleet.exposure import YEAR, Exposure
from meterdx.fleet.grouping import number, summing
from meterdx.fleet.hazard import Hazard
from meterdx.fleet.levels import Levels, levels_ahead
from meterdx.fleet.model import FleetModel
from meterdx.fleet.spread import centred
from meterdx.schema import FAULT_TYPE
from meterdx.scoring.probability import Array

MONTH = "month"
TAIL = 0.025


@dataclass(frozen=True)
class _Pairs:
    """The meters in service, by group and line. A cell is a group's meters of one family."""

    cohorts: Array
    pair: Array
    group: Array
    line: Array
    family: Array
    cell: Array
    cell_group: Array


class Forecast:
    """What the fleet's past says of each family's future. `table` adds it up."""

    def __init__(self, model: FleetModel, months: int) -> None:
        self._model, self._months = model, months
        exposure = model.exposure
        self._ahead = exposure.months + np.arange(months)
        self._years = np.diff(exposure.edges)[self._ahead] / YEAR
        family = exposure.cohort_family
        observed = np.array([model.observed(each, family) for each in model.hazards])
        expected = np.array([model.expected(each, family) for each in model.hazards])
        self._level = self._levels(observed.sum(axis=0), expected.sum(axis=0))
        self._mix = self._mixes(observed, expected)
        self._leaving = None
        if removal := model.removal:
            counts = model.observed(removal, family), model.expected(removal, family)
            self._leaving = self._levels(*counts)
        # Where meters are repaired, fewer leave service than fail.
        self._fatal = min(1, exposure.removals.count.sum() / observed.sum())

    def _levels(self, observed: Array, expected: Array) -> Levels:
        centre, spread = centred(observed.sum(axis=1), expected.sum(axis=1))
        levels = levels_ahead(observed, centre * expected, spread, self._months)
        return Levels(centre * levels.ratio, levels.variation)

    def _mixes(self, observed: Array, expected: Array) -> Levels:
        """(causes, families, months ahead): how a family's mix of causes departs from the usual."""
        shape = (*observed.shape[:2], self._months)
        if len(observed) == 1:
            return Levels(np.ones(shape), np.zeros(shape))
        shares = expected / np.maximum(expected.sum(axis=0), 1e-300)
        due, months = shares * observed.sum(axis=0), observed.shape[2]
        levels = self._levels(observed.reshape(-1, months), due.reshape(-1, months))
        ratio = levels.ratio.reshape(shape)
        lately = expected[..., -12:].sum(axis=2, keepdims=True) + 1e-12
        ratio *= lately.sum(axis=0) / (lately * ratio).sum(axis=0)
        return Levels(ratio, levels.variation.reshape(shape))

    def table(self, by: Sequence[str] = (), months: int | None = None) -> pl.DataFrame:
        """`by` holds attributes, `month` and `fault_type`. `months` shortens the forecast."""
        model, exposure = self._model, self._model.exposure
        attributes = [name for name in by if name not in (MONTH, FAULT_TYPE)]
        windows = np.eye(self._months)[:, : months or self._months]
        if MONTH not in by:
            windows = windows.sum(axis=1, keepdims=True)
        cohorts = np.flatnonzero(exposure.in_service > 0)
        if not len(cohorts):
            raise InputError(f"No meter of the register was in service on {model.seen.as_of}.")
        groups, examples = number(exposure.cohorts[cohorts], attributes)
        mean, variance = self._moments(self._pair(cohorts, groups), windows, by)

        keys = exposure.cohorts[cohorts[examples]].select(pl.col(attributes).cast(pl.String))
        meters = np.bincount(groups, exposure.in_service[cohorts]).round().astype(np.int64)
        kind, group, window = np.indices(mean.shape).reshape(3, -1)
        rows = pl.DataFrame(
            [
                *(column.gather(group) for column in keys),
                pl.Series("_type", model.seen.fault_types).gather(kind).alias(FAULT_TYPE),
                pl.Series("in_service", meters[group]),
            ]
        ).hstack(self._dates(windows)[window])
        lower, upper = interval(mean.ravel(), variance.ravel())
        if self._fatal > 0.99:
            upper = np.minimum(upper, meters[group])
        rows = rows.select(
            *by,
            "from",
            "to",
            "in_service",
            expected=mean.ravel().round(3),
            lower=lower,
            upper=upper,
        )
        return rows.sort(by, nulls_last=True) if by else rows

    def _dates(self, windows: Array) -> pl.DataFrame:
        edges = self._model.exposure.edges[self._ahead[0] :]
        first = edges[windows.argmax(axis=0)]
        last = edges[self._months - windows[::-1].argmax(axis=0)] - 1
        names = month_names(self._model.exposure).gather(self._ahead[windows.argmax(axis=0)])
        return pl.DataFrame({"from": first, "to": last}).cast(pl.Date).with_columns(names)

    def _pair(self, cohorts: Array, groups: Array) -> _Pairs:
        exposure = self._model.exposure
        keys = pl.DataFrame({"group": groups, "line": exposure.line[cohorts]})
        pair, examples = number(keys, keys.columns)
        group, line = groups[examples], exposure.line[cohorts[examples]]
        keys = pl.DataFrame({"group": group, "family": exposure.family[line]})
        cell, examples = number(keys, keys.columns)
        return _Pairs(cohorts, pair, group, line, exposure.family[line], cell, group[examples])

    def _rates(self, hazard: Hazard, pairs: _Pairs, levels: Array) -> Array:
        """(pairs, months ahead): events per meter and month."""
        exposure = self._model.exposure
        meters = exposure.in_service[pairs.cohorts]
        places = np.bincount(pairs.pair, meters * hazard.place_ratios()[pairs.cohorts])
        rates = (hazard.rates(self._ahead) * levels[exposure.family] * self._years)[pairs.line]
        rates *= (places / np.bincount(pairs.pair, meters))[:, None]
        return np.asarray(rates)

    def _failing(self, cause: int, pairs: _Pairs) -> Array:
        levels = self._level.ratio * self._mix.ratio[cause]
        return self._rates(self._model.hazards[cause], pairs, levels)

    def _service(self, pairs: _Pairs) -> tuple[Array, Array]:
        """(pairs, months ahead): meters in service on average, and its coefficient of variation."""
        model = self._model
        failing = self._fatal * sum(self._failing(c, pairs) for c in range(len(model.hazards)))
        leaving, doubt = np.maximum(failing, 1e-12), np.zeros(1)
        if model.removal and self._leaving:
            leaving = np.maximum(leaving, self._rates(model.removal, pairs, self._leaving.ratio))
            others = leaving - failing
            doubt = (others.cumsum(axis=1) - others / 2) * self._leaving.variation[pairs.family]
        meters = np.bincount(pairs.pair, model.exposure.in_service[pairs.cohorts])
        at_start = meters[:, None] * np.exp(leaving - leaving.cumsum(axis=1))
        return at_start * -np.expm1(-leaving) / leaving, np.minimum(doubt, 1)

    def _moments(self, pairs: _Pairs, windows: Array, by: Sequence[str]) -> tuple[Array, Array]:
        """(fault types or 1, groups, windows): the mean and the variance of the count.

        Chance is Poisson's. An error in a family's level lasts, so its standard deviations add up
        over months and causes, and its variances over families.
        """
        model = self._model
        service, doubt = self._service(pairs)
        level = np.hypot(self._level.variation[pairs.family], doubt)
        cells, groups = summing(pairs.cell), summing(pairs.cell_group)
        means, variances, of_fleet, of_families = [], [], [], 0.0
        for cause, hazard in enumerate(model.hazards):
            expected = service * self._failing(cause, pairs)
            mean = groups @ (cells @ expected) @ windows
            by_line = np.zeros((len(model.exposure.family), self._months))
            by_line[: pairs.line.max() + 1] = summing(pairs.line) @ expected
            shared = hazard.uncertainty(by_line, windows)
            shared = mean * np.sqrt(shared**2 + self._place_doubt(hazard, pairs, by)[:, None])
            own = cells @ (expected * level) @ windows
            mix = cells @ (expected * self._mix.variation[cause][pairs.family]) @ windows
            means.append(mean)
            variances.append(groups @ (own**2 + mix**2) + shared**2)
            of_fleet.append(shared)
            of_families = of_families + own
        if FAULT_TYPE not in by:
            mean = np.sum(means, axis=0)
            # A storm raises every cause, but their age curves err apart: halfway between the two.
            common = (np.sum(of_fleet, axis=0) ** 2 + np.square(of_fleet).sum(axis=0)) / 2
            return mean[None], (mean + groups @ of_families**2 + common)[None]
        counts = model.seen.shares.sum(axis=0)
        share = (counts / np.bincount(model.cause, counts)[model.cause])[:, None, None]
        mean = np.array(means)[model.cause] * share
        of_share = mean**2 * (1 - share) / counts[:, None, None]
        return mean, mean + np.array(variances)[model.cause] * share**2 + of_share

    def _place_doubt(self, hazard: Hazard, pairs: _Pairs, by: Sequence[str]) -> Array:
        """Each group's relative variance from the ratios of the places that it is confined to."""
        cohort = np.empty(pairs.group.max() + 1, int)
        cohort[pairs.group[pairs.pair]] = pairs.cohorts
        doubt = np.zeros(len(cohort))
        for name in hazard.places.keys() & by:
            doubt += hazard.places[name][1][self._model.terms.places[name][cohort]]
        return doubt


def month_names(exposure: Exposure) -> pl.Series:
    """A month that starts on the 20th is named after the one that holds most of it."""
    starts = pl.Series(MONTH, exposure.edges).cast(pl.Date)
    lead = 15 * (starts.dt.day()[0] > 16)
    return pl.Series(MONTH, exposure.edges + lead).cast(pl.Date).dt.to_string("%Y-%m")


def interval(mean: Array, variance: Array) -> tuple[Array, Array]:
    """The middle 95% of a negative binomial count, widened to hold its mean."""
    safe = np.maximum(mean, 1e-9)
    shape = safe**2 / np.maximum(variance - safe, 1e-9 * safe**2)
    lower, upper = stats.nbinom.ppf([[TAIL], [1 - TAIL]], shape, shape / (shape + safe))
    return np.minimum(lower, np.floor(mean)).astype(int), np.maximum(upper, np.ceil(mean)).astype(
        int
    )
