"""A simulated fleet of the papers' size and imbalance, whose true probabilities are known."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.papers import PAPER_ROWS
from meterdx.scoring.probability import Array, log, softmax
from meterdx.simulation import tickets
from meterdx.simulation.phrases import Language

# The papers' six fault types with their counts, then five more for national fleets.
FAULT_COUNTS = {
    "overload burn-out": 267,
    "battery": 307,
    "pulse sampling": 330,
    "clock": 863,
    "communication": 3879,
    "electromechanical": 15142,
    "display": 600,
    "relay": 450,
    "memory": 300,
    "terminal block": 200,
    "firmware": 150,
}
LAST_DAY = date(2025, 12, 31)
DAYS = 4 * 365
LIFE = 12 * 365
DRIFT_DAYS = 45
# A laboratory's mean days to confirm each type: some are plain to see, some go back to the maker.
SLOW_LABORATORY = {
    "overload burn-out": 2,
    "battery": 7,
    "pulse sampling": 70,
    "clock": 14,
    "communication": 45,
    "electromechanical": 2,
    "display": 3,
    "relay": 10,
    "memory": 60,
    "terminal block": 2,
    "firmware": 30,
}
# Delays are gamma distributed with this shape, so they vary by about a third of their mean.
DELAY_SHAPE = 8

DESIGN = {
    "equipment_type": ["single-phase", "three-phase", "prepaid", "CT-operated", "collector"],
    "equipment_specification": [
        f"{volts} {amps}"
        for volts in ("220V", "3x380V")
        for amps in ("1.5(6)A", "3(6)A", "5(20)A", "5(40)A", "5(60)A", "10(60)A", "10(100)A")
    ],
    "communication_mode": ["PLC", "RS485", "HPLC", "4G", "RF mesh", "NB-IoT"],
}
STATUSES = ["running", "removed", "awaiting repair", "scrapped"]
SOURCES = ["remote alarm", "customer", "inspection", "meter reading", "line-loss audit", "test lab"]
MANUFACTURERS = 30


@dataclass(frozen=True)
class Fleet:
    """The make-up of a simulated fleet. The seven attributes have 133 levels by default."""

    fault_types: int = 6
    supply_units: int = 68
    records_per_batch: int = 125
    defective_share: float = 0.08
    # In the last weeks, reports come from other sources and one fault type becomes commoner.
    drift: bool = False
    open_share: float = 0.02
    dirty_share: float = 0.005
    # Adds ticket_number and address.
    tickets: bool = False
    # Adds a free text, symptom, in this language.
    symptoms: Language | None = None
    alarm_codes: bool = False
    # Each type's mean days until it is confirmed. These then decide which faults are open, and
    # `open_share` is the share that is never confirmed.
    delays: Mapping[str, float] | None = None
    # Whether an export with delays says when each fault was confirmed.
    confirmed_date: bool = True


@dataclass(frozen=True)
class Simulation:
    export: pl.DataFrame  # text, oldest fault first
    fault_types: list[str]
    # (rows, fault types): each row's true chances, given its attributes, symptom and alarm codes
    probabilities: Array
    defects: pl.DataFrame  # level ("manufacturer" or "batch"), name, fault_type
    # Each row's real fault_date and fault_type. With delays also its confirmed_date, which may be
    # after the last day, and is null if it never comes.
    truth: pl.DataFrame

    def export_on(self, day: date) -> pl.DataFrame:
        """The export of a fleet with delays as it stood on `day`."""
        return _known_on(day, self.export, self.truth)


def simulate(rows: int = PAPER_ROWS, seed: int = 0, fleet: Fleet | None = None) -> Simulation:
    fleet = fleet or Fleet()
    rng = np.random.default_rng(seed)
    names = list(FAULT_COUNTS)[: fleet.fault_types]
    day = np.sort(rng.integers(-DAYS, 1, rows))
    commissioned, codes, levels = _draw_meters(rng, day, fleet)
    drifting = fleet.drift & (day > -DRIFT_DAYS)
    codes["fault_source"][drifting & (rng.random(rows) < 0.35)] = len(SOURCES) - 1

    scores = _fault_scores(rng, day, commissioned, codes, levels, len(names))
    scores[drifting, 1] += 2.5
    planted, defects = _plant_defects(rng, codes, levels, names, fleet.defective_share)
    probabilities = _match_counts(scores, planted, np.array([FAULT_COUNTS[n] for n in names]))
    types = (probabilities.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)

    epoch = (LAST_DAY - date(1970, 1, 1)).days
    export = pl.DataFrame(
        {
            schema.ASSET: pl.Series(rng.choice(10**12, rows, replace=False)).cast(pl.String),
            **{name: pl.Series(levels[name]).gather(codes[name]) for name in schema.ATTRIBUTES},
            schema.OPERATION_DATE: pl.Series(commissioned + epoch).cast(pl.Date).cast(pl.String),
            schema.FAULT_DATE: pl.Series(day + epoch).cast(pl.Date).cast(pl.String),
            schema.FAULT_TYPE: pl.Series(names).gather(types),
        }
    ).with_columns(pl.col(schema.ASSET).str.zfill(22))
    truth = export.select(pl.col(schema.FAULT_DATE).str.to_date(), schema.FAULT_TYPE)
    export = _soil(rng, export, fleet)

    # Each option draws from a stream of its own, so that none changes another's columns.
    places, remarks, alarms, laboratory = rng.spawn(4)
    if fleet.tickets:
        address = tickets.addresses(places, rows, fleet.symptoms or "en")
        export.insert_column(0, tickets.ticket_numbers(rows).alias(schema.TICKET))
        export = export.with_columns(address.alias(tickets.ADDRESS))
    said = {}
    if fleet.symptoms:
        said[tickets.SYMPTOM] = tickets.symptoms(remarks, types, names, fleet.symptoms)
    if fleet.alarm_codes:
        said[tickets.ALARM_CODES] = tickets.alarm_codes(alarms, types, names)
    for name, (text, likelihoods) in said.items():
        export = export.with_columns(text.alias(name))
        probabilities = softmax(log(probabilities) + likelihoods)
    if fleet.delays:
        means = np.array([fleet.delays[name] for name in names])[types]
        truth = truth.with_columns(_confirmation(laboratory, means, fleet.open_share))
        if fleet.confirmed_date:
            export = export.with_columns(truth[schema.CONFIRMED_DATE])
        export = _known_on(LAST_DAY, export, truth)
    return Simulation(export, names, probabilities, defects, truth)


def _confirmation(rng: np.random.Generator, mean_days: Array, never: float) -> pl.Expr:
    days = pl.Series(rng.gamma(DELAY_SHAPE, mean_days / DELAY_SHAPE).round().astype(int))
    comes = pl.Series(rng.random(len(days)) >= never)
    day = pl.col(schema.FAULT_DATE) + pl.duration(days=pl.lit(days))
    return pl.when(comes).then(day).alias(schema.CONFIRMED_DATE)


def _known_on(day: date, export: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    verdicts = [name for name in (schema.FAULT_TYPE, schema.CONFIRMED_DATE) if name in export]
    known = pl.when(pl.col(schema.CONFIRMED_DATE) <= day).then(pl.col(verdicts).cast(pl.String))
    return export.with_columns(truth.select(known)).filter(truth[schema.FAULT_DATE] <= day)


def _uneven(rng: np.random.Generator, levels: int, size: int) -> Array:
    weights = 1 / (np.arange(levels) + 2)
    return rng.choice(levels, size, p=weights / weights.sum())


def _draw_meters(
    rng: np.random.Generator, day: Array, fleet: Fleet
) -> tuple[Array, dict[str, Array], dict[str, list[str]]]:
    """Each failed meter's commissioning day and attributes. A batch shares maker and design."""
    rows = len(day)
    batches = max(rows // fleet.records_per_batch, 12)
    delivered = np.linspace(-DAYS - LIFE, 0, batches, endpoint=False).astype(int)
    wanted = day - (LIFE * rng.beta(2, 2.5, rows)).astype(int)
    batch = np.searchsorted(delivered, wanted, side="right") - 1
    commissioned = np.minimum(delivered[batch] + rng.integers(0, 240, rows), day)
    levels = {
        **DESIGN,
        "manufacturer": [f"Maker {number + 1:02}" for number in range(MANUFACTURERS)],
        "batch": [f"B{number + 1:05}" for number in range(batches)],
        "power_supply_unit": [f"Unit {number + 1:02}" for number in range(fleet.supply_units)],
        "equipment_status": STATUSES,
        "fault_source": SOURCES,
    }
    codes = {"batch": batch}
    for name in (*DESIGN, "manufacturer"):
        codes[name] = _uneven(rng, len(levels[name]), batches)[batch]
    for name in ("power_supply_unit", "equipment_status", "fault_source"):
        codes[name] = _uneven(rng, len(levels[name]), rows)
    return commissioned, codes, levels


def _fault_scores(
    rng: np.random.Generator,
    day: Array,
    commissioned: Array,
    codes: dict[str, Array],
    levels: dict[str, list[str]],
    classes: int,
) -> Array:
    """Log odds from design, place, report source, ageing and season."""
    scores = np.zeros((len(day), classes))
    spreads = dict.fromkeys(DESIGN, 0.6)
    spreads |= {"power_supply_unit": 0.4, "equipment_status": 0.5, "fault_source": 0.9}
    for name, spread in spreads.items():
        scores += rng.normal(0, spread, (len(levels[name]), classes))[codes[name]]
    # How a fault gets noticed depends on how the meter communicates.
    pairs = rng.normal(0, 0.5, (len(levels["communication_mode"]), len(SOURCES), classes))
    scores += pairs[codes["communication_mode"], codes["fault_source"]]
    years = ((day - commissioned) / 365)[:, None]
    scores += rng.normal(0, 1, classes) * np.exp(-years)
    scores += rng.normal(0, 1.2, classes) * np.tanh((years - rng.uniform(3, 8, classes)) / 2)
    turn = 2 * np.pi * (day[:, None] / 365 + rng.random(classes))
    return np.asarray(scores + rng.uniform(0, 0.6, classes) * np.cos(turn))


def _plant_defects(
    rng: np.random.Generator,
    codes: dict[str, Array],
    levels: dict[str, list[str]],
    names: list[str],
    share: float,
) -> tuple[Array, pl.DataFrame]:
    """A defect causes a fixed part of its family's failures, all of one fault type."""
    planted = np.zeros((len(codes["batch"]), len(names)))
    defects = []
    for level, low, high in (("batch", 0.2, 0.5), ("manufacturer", 0.08, 0.15)):
        count = len(levels[level])
        parts = np.zeros((count, len(names)))
        for family in rng.choice(count, round(share * count), replace=False):
            fault = rng.integers(min(len(names), 5))
            parts[family, fault] = rng.uniform(low, high)
            defects.append((level, levels[level][family], names[fault]))
        planted += parts[codes[level]]
    columns = dict.fromkeys(("level", "name", schema.FAULT_TYPE), pl.String)
    return planted, pl.DataFrame(defects, schema=columns, orient="row")


def _match_counts(scores: Array, planted: Array, counts: Array) -> Array:
    """Shift each type's log odds until the failures that no defect causes have the wanted mix."""
    wanted = counts / counts.sum()
    # A type that defects alone would overfill still keeps half its share.
    target = np.maximum(wanted - planted.mean(axis=0), wanted / 2)
    sample = scores[:: max(len(scores) // 20_000, 1)]
    shift = np.zeros(len(counts))
    for _ in range(30):
        shift += log(target / target.sum()) - log(softmax(sample + shift).mean(axis=0))
    return np.asarray(softmax(scores + shift) * (1 - planted.sum(axis=1, keepdims=True)) + planted)


def _soil(rng: np.random.Generator, export: pl.DataFrame, fleet: Fleet) -> pl.DataFrame:
    """Leave some of the newest faults open, and damage a few cells as real exports do."""
    rows = export.height
    newest = np.arange(rows) >= rows * (1 - 4 * fleet.open_share)
    damage = pl.Series(np.where(rng.random(rows) < fleet.dirty_share, rng.integers(1, 6, rows), 0))

    def unless(damaged: pl.Series, name: str, text: str | None = None) -> pl.Expr:
        return pl.when(damaged).then(pl.lit(text, pl.String)).otherwise(name).alias(name)

    return export.with_columns(
        unless(pl.Series(newest & (rng.random(rows) < 0.25)), schema.FAULT_TYPE),
        unless(damage == 1, "communication_mode"),
        unless(damage == 2, schema.OPERATION_DATE),
        unless(damage == 3, schema.FAULT_DATE, "unknown"),
    ).with_columns(
        unless(damage == 4, schema.FAULT_DATE, "1999-01-01"),
        pl.when(damage == 5)
        .then(pl.col("manufacturer").str.to_uppercase() + " ")
        .otherwise("manufacturer")
        .alias("manufacturer"),
    )
