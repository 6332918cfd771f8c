"""Learns categories and scales from training records, and replays them on any others."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import polars as pl

from meterdx import schema
from meterdx.exports import fold
from meterdx.features.shape import FORMAT_1, TODAY, Shape
from meterdx.scoring.probability import Array
from meterdx.system.storage import read_json, write_json

AGE, COMMISSIONED, FAULT_DAY = "_age", "_commissioned", "_fault_day"
# Stands in for the batch where the exports have none.
FAMILY = "_family"

UNSEEN = 0  # the code of a value that training never met; a blank is an ordinary level
BLANK = -1.0  # the rank of a missing number
MAX_LEVELS = 100_000
PERIODS = 10


@dataclass(frozen=True)
class Encoded:
    """Records as compact numbers, from which each model's view is built."""

    codes: Array  # (rows, keys): 1 for a key's commonest level, 2 for the next, and so on
    ranks: Array  # (rows, numbers): each number's quantile in training
    calendar: Array  # (rows, 3): the papers' two months and years in service, scaled to [0, 1]
    earlier: Array  # (rows, large keys x (types + 1)): faults confirmed before this one

    def __getitem__(self, rows: Array | slice) -> "Encoded":
        return Encoded(*(getattr(self, part.name)[rows] for part in fields(self)))

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame(
            {
                f"{part.name}:{index}": column
                for part in fields(self)
                for index, column in enumerate(getattr(self, part.name).T)
            }
        )

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Self:
        parts = (frame.select(f"^{part.name}:.*$") for part in fields(cls))
        return cls(*(p.to_numpy(order="c").reshape(frame.height, p.width) for p in parts))


@dataclass(frozen=True)
class Encoder:
    categorical: list[str]
    numeric: list[str]
    # Per key, commonest first. Keys are the categorical columns, then FAMILY or the asset number.
    levels: dict[str, pl.Series]
    # Per key, (levels + 1, types): training records by level and fault type.
    counts: dict[str, Array]
    # Per number, its values at evenly spread quantiles, and those quantiles.
    scales: dict[str, list[list[float]]]
    # The numbers that were sometimes missing in training.
    with_blanks: list[str]
    max_years: int
    max_width: int
    shape: Shape

    @classmethod
    def fit(
        cls, records: pl.DataFrame, kinds: schema.Kinds, types: Array, classes: int, max_width: int
    ) -> Self:
        categorical, numeric = list(kinds.categorical), list(kinds.numeric)
        keys = list(categorical)
        if "manufacturer" in keys and "batch" not in keys:
            keys.append(FAMILY)
        assets = records[schema.ASSET].drop_nulls()
        if assets.n_unique() < 0.95 * assets.len():
            keys.append(schema.ASSET)

        levels, counts = {}, {}
        for key in keys:
            values = _key_values(records, key, categorical, TODAY)
            tally = values.drop_nulls().value_counts(name="_n")
            levels[key] = tally.sort("_n", key, descending=[True, False])[key].head(MAX_LEVELS)
            counts[key] = _tally(_code(values, levels[key]), types, len(levels[key]), classes)

        numbers = _numbers(records, numeric)
        years = numbers[AGE].fill_null(0).to_numpy().max() // 365.25
        return cls(
            categorical,
            numeric,
            levels,
            counts,
            scales={column.name: _scale(column) for column in numbers},
            with_blanks=[column.name for column in numbers if column.has_nulls()],
            max_years=max(int(years), 1),
            max_width=max_width,
            shape=TODAY,
        )

    def encode(self, records: pl.DataFrame, types: Array | None = None) -> Encoded:
        """Encode records. For the training rows, give their `types`, oldest first.

        A training row then sees only the faults of earlier periods, never its own label.
        """
        codes = np.zeros((records.height, len(self.levels)), np.int32)
        earlier = [np.zeros((records.height, 0), np.float32)]
        for index, (key, levels) in enumerate(self.levels.items()):
            values = _key_values(records, key, self.categorical, self.shape)
            code = codes[:, index] = _code(values, levels)
            if len(levels) > self.shape.many_levels:
                counts, prior = self.counts[key], self.shape.prior_records
                earlier.append(
                    _mix(counts, code, prior)
                    if types is None
                    else _mix_by_period(counts, code, prior, types)
                )
        numbers = _numbers(records, self.numeric)
        ranks = np.stack([self._rank(column) for column in numbers], axis=1, dtype=np.float32)
        calendar = records.select(
            pl.col(schema.OPERATION_DATE, schema.FAULT_DATE).dt.month() / 12,
            ((numbers[AGE] // 365.25) / self.max_years).clip(0, 1),
        )
        calendar = calendar.fill_null(0.5).cast(pl.Float32)
        return Encoded(codes, ranks, calendar.to_numpy(), np.hstack(earlier))

    def as_of_today(self, encoded: Encoded) -> Encoded:
        """The same rows, as they would be read if they came after all the training rows."""
        ranks = encoded.ranks.copy()
        ranks[:, list(self.scales).index(FAULT_DAY)] = self.scales[FAULT_DAY][1][-1]
        return replace(encoded, ranks=ranks)

    def unseen(self, records: pl.DataFrame, column: str) -> pl.Series:
        """Which records hold a value that training never met."""
        known = fold(records[column]).is_in(self.levels[column].implode())
        return ~known.fill_null(True)

    def _rank(self, column: pl.Series) -> Array:
        values, quantiles = self.scales[column.name]
        typical = 1.0 if column.name == FAULT_DAY else 0.5
        missing = BLANK if column.name in self.with_blanks else typical
        ranks = np.interp(column.to_numpy(), values, quantiles)
        return np.where(column.is_null().to_numpy(), missing, ranks)

    def save(self, folder: Path) -> None:
        tables = {"levels", "counts"}
        plain = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in tables}
        write_json(folder / "encoder.json", plain | {"keys": list(self.levels)})
        for index, (key, levels) in enumerate(self.levels.items()):
            table = pl.DataFrame({"level": levels, "counts": self.counts[key][1:]})
            table.write_parquet(folder / f"levels-{index}.parquet")

    @classmethod
    def load(cls, folder: Path) -> Self:
        plain = read_json(folder / "encoder.json")
        levels, counts = {}, {}
        for index, key in enumerate(plain.pop("keys")):
            table = pl.read_parquet(folder / f"levels-{index}.parquet", glob=False)
            levels[key] = table["level"]
            counts[key] = np.pad(table["counts"].to_numpy(), ((1, 0), (0, 0)))
        shape = msgspec.convert(plain.pop("shape"), Shape) if "shape" in plain else FORMAT_1
        return cls(levels=levels, counts=counts, shape=shape, **plain)


def _key_values(records: pl.DataFrame, key: str, categorical: list[str], shape: Shape) -> pl.Series:
    if key == schema.ASSET:
        return records[key]
    if key == FAMILY:
        parts = [fold(records[p]).fill_null("") for p in shape.family_parts if p in categorical]
        return pl.select(pl.concat_str(parts, separator="\t").alias(key)).to_series()
    return fold(records[key]).fill_null("").alias(key)


def _code(values: pl.Series, levels: pl.Series) -> Array:
    numbers = np.arange(1, len(levels) + 1, dtype=np.int32)
    codes = values.replace_strict(levels, pl.Series(numbers), default=UNSEEN)
    return codes.fill_null(UNSEEN).to_numpy()


def _numbers(records: pl.DataFrame, numeric: list[str]) -> pl.DataFrame:
    fault, service = pl.col(schema.FAULT_DATE), pl.col(schema.OPERATION_DATE)
    age = (fault - service).dt.total_days()
    turn = fault.dt.ordinal_day() * (2 * np.pi / 365.25)
    return records.select(
        pl.when(age >= 0).then(age).alias(AGE),
        service.to_physical().alias(COMMISSIONED),
        turn.cos().alias("_winter"),
        turn.sin().alias("_spring"),
        fault.to_physical().alias(FAULT_DAY),
        *(records[name] for name in numeric),
    ).cast(pl.Float64)


def _scale(column: pl.Series) -> list[list[float]]:
    known = column.drop_nulls().to_numpy()
    if not len(known):
        return [[0.0], [0.5]]
    grid = np.linspace(0, 1, 129)
    values, knot = np.unique(np.quantile(known, grid), return_inverse=True)
    return [values.tolist(), (np.bincount(knot, grid) / np.bincount(knot)).tolist()]


def _tally(code: Array, types: Array, levels: int, classes: int) -> Array:
    cells = np.bincount(code.astype(np.int64) * classes + types, minlength=(levels + 1) * classes)
    counts = cells.reshape(-1, classes).astype(np.int32)
    counts[UNSEEN] = 0
    return counts


def _mix(counts: Array, code: Array, prior: float) -> Array:
    """How much commoner each fault type is in a row's level than in the fleet, and on how much."""
    fleet = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    own = counts[code]
    seen = own.sum(axis=1, keepdims=True)
    lift = (own / fleet + prior) / (seen + prior)
    return np.hstack([lift, np.log1p(seen)], dtype=np.float32)


def _mix_by_period(counts: Array, code: Array, prior: float, types: Array) -> Array:
    so_far = np.zeros_like(counts)
    mixes = []
    for rows in np.array_split(np.arange(len(code)), PERIODS):
        mixes.append(_mix(so_far, code[rows], prior))
        so_far += _tally(code[rows], types[rows], len(counts) - 1, counts.shape[1])
    return np.vstack(mixes)
