"""Simulated registers: a fleet whose failures make an export, and survivors for a given export."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.scoring.probability import Array
from meterdx.simulation.simulator import DESIGN, LAST_DAY, LIFE, Simulation

EPOCH = date(1970, 1, 1)
YEAR = 365.25
# Failures per meter-year at five years of age, Weibull's shape, and the season's size and peak day.
CAUSES = {
    "electromechanical": (0.012, 2.2, 0.1, 200),
    "communication": (0.007, 0.8, 0.3, 190),
    "clock": (0.003, 1.3, 0.2, 20),
    "battery": (0.003, 3.5, 0.5, 15),
    "overload burn-out": (0.002, 1.0, 0.7, 205),
}
METERS_PER_FAULT = 10


@dataclass(frozen=True)
class Population:
    """The make-up of a simulated fleet in service. A spread is a standard deviation of logs."""

    meters: int = 200_000
    batches: int = 120
    manufacturers: int = 10
    supply_units: int = 20
    years_installing: float = 12
    years_recorded: float = 5
    rate_multiple: float = 1.0
    batch_spread: float = 0.12
    manufacturer_spread: float = 0.15
    place_spread: float = 0.25
    # Removals without failure, per meter-year, and the age in years at which meters are replaced.
    removal_rate: float = 0.02
    replaced_at: float | None = None
    planted_share: float = 0.08
    planted_ratio: float = 3.0
    # The share of planted batches that go bad only in the last two years.
    late_share: float = 0.0


@dataclass(frozen=True)
class SimulatedFleet:
    """As it is known on `LAST_DAY`. Every failed meter is removed on the day."""

    register: pl.DataFrame
    export: pl.DataFrame
    planted: pl.DataFrame  # batch, since


def simulate_fleet(seed: int = 0, fleet: Population | None = None) -> SimulatedFleet:
    fleet = fleet or Population()
    rng = np.random.default_rng(seed)
    last = (LAST_DAY - EPOCH).days
    sizes = rng.lognormal(0, 0.8, fleet.batches)
    batch = rng.choice(fleet.batches, fleet.meters, p=sizes / sizes.sum())
    delivered = last - 180 - np.sort(rng.uniform(0, fleet.years_installing * YEAR, fleet.batches))
    started = (delivered[::-1][batch] + rng.uniform(0, 180, fleet.meters)).astype(np.int32)
    maker = rng.integers(fleet.manufacturers, size=fleet.batches)
    # Half of a batch goes to a few neighbouring units, so place and batch are easily confused.
    near = rng.integers(fleet.supply_units, size=fleet.batches)[batch] + rng.integers(
        3, size=len(batch)
    )
    anywhere = rng.integers(fleet.supply_units, size=fleet.meters)
    unit = np.where(rng.random(fleet.meters) < 0.5, near, anywhere) % fleet.supply_units

    planted = rng.permutation(fleet.batches) < round(fleet.planted_share * fleet.batches)
    late = rng.random(fleet.batches) < fleet.late_share
    onset = np.where(late, last - rng.uniform(180, 730, fleet.batches), 0).astype(np.int32)
    bad_from = np.where(planted, onset, np.iinfo(np.int32).max)[batch]
    frailty = rng.lognormal(0, fleet.batch_spread, fleet.batches)
    ended = started + rng.exponential(YEAR / max(fleet.removal_rate, 1e-9), fleet.meters)
    if fleet.replaced_at:
        ended = np.minimum(
            ended, started + YEAR * (fleet.replaced_at + rng.random(fleet.meters) / 2)
        )
    ended, cause = np.minimum(ended, last + 1), np.full(fleet.meters, -1, np.int8)
    for number, (rate, shape, season, peak) in enumerate(CAUSES.values()):
        of_maker = rng.lognormal(0, fleet.manufacturer_spread, fleet.manufacturers)[maker]
        of_unit = rng.lognormal(0, fleet.place_spread, fleet.supply_units)
        rates = rate * fleet.rate_multiple * (frailty * of_maker)[batch] * of_unit[unit]
        failed = _first_failure(rng, started, ended, rates, shape, season, peak, bad_from, fleet)
        cause[failed < ended] = number
        ended = np.minimum(ended, failed)

    register = pl.DataFrame(
        {
            schema.ASSET: _assets(fleet.meters),
            "manufacturer": _names("Maker {:02}", maker[batch]),
            "batch": _names("B{:05}", batch),
            "power_supply_unit": _names("Unit {:02}", unit),
            schema.OPERATION_DATE: _dates(started),
            schema.REMOVAL_DATE: _dates(ended).set(pl.Series(ended >= last + 1), None),
        }
    )
    recorded = (cause >= 0) & (ended >= last + 1 - fleet.years_recorded * YEAR)
    export = register.filter(recorded).rename({schema.REMOVAL_DATE: schema.FAULT_DATE})
    export = export.with_columns(pl.Series(schema.FAULT_TYPE, list(CAUSES)).gather(cause[recorded]))
    truth = {"batch": _names("B{:05}", np.flatnonzero(planted)), "since": _dates(onset[planted])}
    return SimulatedFleet(
        register, export.sort(schema.FAULT_DATE, schema.ASSET), pl.DataFrame(truth)
    )


def _first_failure(
    rng: np.random.Generator,
    started: Array,
    ended: Array,
    rates: Array,
    shape: float,
    season: float,
    peak: int,
    bad_from: Array,
    fleet: Population,
) -> Array:
    """By thinning: draw failures at the worst season's rate, and keep each by its day's share."""
    worst = np.where(bad_from < ended, fleet.planted_ratio, 1)
    scale = rates * worst * np.exp(season) * 5 / shape
    failed, used = np.full(len(started), np.inf), np.zeros(len(started))
    alive = np.arange(len(started))
    while len(alive):
        used[alive] += rng.exponential(size=len(alive))
        day = started[alive] + 5 * YEAR * (used[alive] / scale[alive]) ** (1 / shape)
        alive, day = alive[day < ended[alive]], day[day < ended[alive]]
        chance = np.exp(season * (np.cos(2 * np.pi * (day - peak) / YEAR) - 1))
        chance *= np.where(day >= bad_from[alive], 1, 1 / worst[alive])
        kept = rng.random(len(alive)) < chance
        failed[alive[kept]] = day[kept]
        alive = alive[~kept]
    return failed


def _assets(count: int) -> pl.Series:
    # The simulated exports' own numbers start with zeros, so none of these is among them.
    return "3100" + (pl.int_range(count, eager=True) * 10 + 1).cast(pl.String).str.zfill(18)


def _names(pattern: str, codes: Array) -> pl.Series:
    return pl.Series([pattern.format(n + 1) for n in range(codes.max(initial=0) + 1)]).gather(codes)


def _dates(days: Array) -> pl.Series:
    return pl.Series(np.floor(days).astype(np.int32)).cast(pl.Date)


def register_for(simulation: Simulation, seed: int = 0) -> pl.DataFrame:
    """The failed meters of a simulated export, and the rest of their batches.

    That export fixes each batch's failures, so a defective batch gets its higher rate by being
    smaller. One batch in eighty fails thrice as often in the usual mix, which no share would show.
    Meters are replaced at the end of the simulator's service life.
    """
    rng = np.random.default_rng(seed)
    of_batch = ["manufacturer", "batch", *DESIGN]
    failed = simulation.export.select(
        schema.ASSET,
        *of_batch,
        "power_supply_unit",
        pl.col(schema.OPERATION_DATE).str.to_date(),
        simulation.truth[schema.FAULT_DATE].alias(schema.REMOVAL_DATE),
    ).with_columns(
        pl.col(of_batch).drop_nulls().mode().min().over("batch").name.keep(),
        pl.col(schema.OPERATION_DATE).fill_null(pl.min(schema.OPERATION_DATE).over("batch")),
    )
    batches = failed.group_by(of_batch).agg(pl.min(schema.OPERATION_DATE), failures=pl.len())
    batches = batches.drop_nulls(schema.OPERATION_DATE).sort("batch")
    own = simulation.export.select("batch", simulation.truth[schema.FAULT_TYPE])
    defects = own.join(simulation.defects.rename({"name": "batch"}), on=own.columns)["batch"]
    caused = batches["batch"].replace_strict(dict(defects.value_counts().rows()), default=0)
    size = (1 - caused / batches["failures"]).to_numpy() * METERS_PER_FAULT * failed.height
    size = size / batches.height / np.where(np.arange(batches.height) % 80 == 40, 3, 1)
    survivors = np.maximum(size - batches["failures"].to_numpy(), 0).astype(int)
    rest = batches.drop("failures")[np.repeat(np.arange(batches.height), survivors)]
    started = rest[schema.OPERATION_DATE].to_physical().to_numpy() + rng.integers(
        0, 240, rest.height
    )
    last = (LAST_DAY - EPOCH).days
    rest = rest.with_columns(
        _assets(rest.height).alias(schema.ASSET),
        failed["power_supply_unit"].gather(rng.integers(failed.height, size=rest.height)),
        _dates(started).alias(schema.OPERATION_DATE),
        _dates(started + LIFE)
        .set(pl.Series(started + LIFE > last), None)
        .alias(schema.REMOVAL_DATE),
    )
    return pl.concat([failed, rest.filter(started <= last).select(failed.columns)])
