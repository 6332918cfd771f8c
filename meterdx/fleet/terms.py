"""The terms of the log hazard that all families share: age, calendar time and design."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import linalg, sparse

from meterdx.fleet.exposure import YEAR, Exposure
from meterdx.fleet.grouping import number
from meterdx.register.concerned import COMMISSIONED
from meterdx.scoring.probability import Array

# Ages in years at which the curve of log hazard on log age may bend. With no bend it is Weibull's.
BENDS = np.array([1 / 6, 1 / 3, 2 / 3, 1, 1.5, *range(2, 17), 18, 20, 23, 26, 30, 35, 40, 50])
# Months between the points at which the fleet's level may change course.
COURSE = 4
# An attribute belongs to the families if this share of cohorts has its family's value.
NESTED = 0.98
MAX_DESIGN_VALUES = 200
MAX_PLACES = 1_000
# The standard deviation that each kind of coefficient has until the fleet's own failures show more.
PRIORS = {
    "level": 30.0,
    "slope": 1.0,
    "bend": 0.3,
    "season": 0.2,
    "peak": 0.03,
    "course": 0.02,
    "month": 0.03,
    "design": 0.15,
}
FIXED = ("level", "slope")


@dataclass(frozen=True)
class Terms:
    """A row of the design is an age's terms, a month's terms and a family's, side by side."""

    age: Array
    time: Array
    design: sparse.csr_array
    # Each coefficient's kind, as a position in `priors`, and which of those may be learned.
    kinds: Array
    priors: Array
    learned: Array
    # The attribute of each column of `design`.
    designed: tuple[str, ...]
    # The attributes that vary within families, such as the place: each cohort's value.
    places: dict[str, Array]

    @cached_property
    def widening(self) -> Array:
        """Takes sums by age term, month and design value to sums by coefficient."""
        ages, values = self.age.shape[1], self.design.shape[1]
        return np.asarray(linalg.block_diag(np.eye(ages), self.time, np.eye(values)))

    def split(self, coefficients: Array) -> list[Array]:
        return np.split(coefficients, np.cumsum([self.age.shape[1], self.time.shape[1]]))


def terms_of(exposure: Exposure) -> Terms:
    blocks = _age_terms(len(exposure.edges) - 1 - exposure.started.min())
    calendar = _time_terms(exposure.edges)
    designs, places = _attributes(exposure)
    named = [*blocks, *calendar, *(("design", each) for each in designs.values())]
    families = exposure.family[-1] + 1
    return Terms(
        age=np.hstack([block for _, block in blocks]),
        time=np.hstack([block for _, block in calendar]),
        design=sparse.hstack([sparse.csr_array((families, 0)), *designs.values()], format="csr"),
        kinds=np.repeat(np.arange(len(named)), [block.shape[1] for _, block in named]),
        priors=np.array([PRIORS[kind] for kind, _ in named]),
        learned=np.array([kind not in FIXED for kind, _ in named]),
        designed=tuple(name for name, block in designs.items() for _ in range(block.shape[1])),
        places=places,
    )


def _age_terms(months: int) -> list[tuple[str, Array]]:
    years = (np.arange(months)[:, None] + 0.5) / 12
    bends = np.log(BENDS[years[-1] > BENDS])
    # Each bend acts away from the third year, so that the first term is the log of a usual rate.
    away = np.where(bends < np.log(3), -1, 1)
    return [
        ("level", np.ones_like(years)),
        ("slope", np.hstack([np.log(years / 3), (years - 3) / 10])),
        ("bend", np.maximum(away * (np.log(years) - bends), 0)),
    ]


def _time_terms(edges: Array) -> list[tuple[str, Array]]:
    turn = np.pi * (edges[:-1] + edges[1:])[:, None] / YEAR
    months = np.arange(len(turn))[:, None]

    def waves(*cycles: int) -> Array:
        return np.hstack([np.cos(turn * cycles), np.sin(turn * cycles)])

    return [
        ("season", waves(1)),
        ("peak", waves(2, 3)),
        ("peak", waves(4, 5, 6)),
        ("course", np.clip((months - np.arange(0, len(turn), COURSE)) / COURSE, 0, 1)),
        ("month", np.eye(len(turn))),
    ]


def _attributes(exposure: Exposure) -> tuple[dict[str, sparse.csr_array], dict[str, Array]]:
    """Indicator columns for what families are, and cohorts' values of what varies within them."""
    designs, places = {}, {}
    family = exposure.cohort_family
    for name in exposure.cohorts.columns:
        codes, values = number(exposure.cohorts, [name])
        if name in ("batch", COMMISSIONED) or not 1 < len(values) <= MAX_PLACES:
            continue
        pairs = pl.DataFrame({"family": family, "code": codes}).group_by("family", "code").len()
        usual = pairs.sort("family", "len", "code").unique("family", keep="last").sort("family")
        if usual["len"].sum() < NESTED * len(codes):
            places[name] = codes
            continue
        # A value of only one family would explain that family's defect away.
        sharing = usual.filter(pl.len().over("code") > 1, pl.len().over("code") < usual.height)
        if 0 < sharing["code"].n_unique() <= MAX_DESIGN_VALUES:
            cells = (sharing["family"].to_numpy(), sharing["code"].rank("dense").to_numpy() - 1)
            shape = (usual.height, sharing["code"].n_unique())
            designs[name] = sparse.csr_array((np.ones(sharing.height), cells), shape)
    return designs, places
