"""Learns categories and scales from training records, and replays them on any others."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import polars as pl

from meterdx import schema
from meterdx.exports import fold
from meterdx.features.dates import days, days_into_year, months
from meterdx.features.shape import FORMAT_1, TODAY, Shape
from meterdx.features.text import Text
from meterdx.scoring.probability import Array
from meterdx.system.storage import read_json, write_json

AGE, COMMISSIONED, FAULT_DAY = "_age", "_commissioned", "_fault_day"
SEASON = ("_winter", "_spring")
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
    text: Array  # (rows, text columns x types): what each text says, in log odds

    def __getitem__(self, rows: Array | slice) -> Encoded:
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
    text: Text | None = None
    # The published models read no text.
    text_in_paper_view: bool = True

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

        levels, counts, folded = {}, {}, _folded(records, categorical)
        for key in keys:
            values = folded.select(_value(key, categorical, TODAY))
            tally = values[key].drop_nulls().value_counts(name="_n")
            levels[key] = tally.sort("_n", key, descending=[True, False])[key].head(MAX_LEVELS)
            code = values.select(_code(pl.col(key), levels[key])).to_series().to_numpy()
            counts[key] = _tally(code, types, len(levels[key]), classes)

        numbers = _numbers(records, numeric)
        years = np.nan_to_num(numbers[AGE]).max() // 365.25
        return cls(
            categorical,
            numeric,
            levels,
            counts,
            scales={name: _scale(each) for name, each in numbers.items()},
            with_blanks=[name for name, each in numbers.items() if np.isnan(each).any()],
            max_years=max(int(years), 1),
            max_width=max_width,
            shape=TODAY,
            text=Text.fit(records.select(kinds.text), types, classes) if kinds.text else None,
        )

    @property
    def texts(self) -> list[str]:
        return list(self.text.lexicons) if self.text else []

    @property
    def attributes(self) -> list[str]:
        """The columns of a record that it reads."""
        keys = [key for key in self.levels if key != FAMILY]
        return [*keys, *self.numeric, *self.texts, schema.OPERATION_DATE, schema.FAULT_DATE]

    @cached_property
    def large_keys(self) -> list[str]:
        return [key for key, each in self.levels.items() if len(each) > self.shape.many_levels]

    @cached_property
    def level_records(self) -> dict[str, Array]:
        return {key: counts[1:].sum(axis=1) for key, counts in self.counts.items()}

    @cached_property
    def _coding(self) -> list[pl.Expr]:
        return [
            _code(_value(key, self.categorical, self.shape), levels)
            for key, levels in self.levels.items()
        ]

    @cached_property
    def _mixes(self) -> dict[str, Array]:
        prior = self.shape.prior_records
        return {key: _mix(self.counts[key], slice(None), prior) for key in self.large_keys}

    def encode(self, records: pl.DataFrame, types: Array | None = None) -> Encoded:
        """Encode records. For the rows that were just fitted, give their `types`, oldest first.

        Nothing in such a row then depends on its own label.
        """
        codes, nothing = self._codes(records), np.zeros((records.height, 0), np.float32)
        earlier = [nothing]
        for key in self.large_keys:
            code, prior = codes[:, list(self.levels).index(key)], self.shape.prior_records
            if types is None:
                earlier.append(self._mixes[key][code])
            else:
                earlier.append(_mix_by_period(self.counts[key], code, prior, types))
        numbers = _numbers(records, self.numeric)
        ranks = np.stack([self._rank(*each) for each in numbers.items()], axis=1, dtype=np.float32)
        both = [months(records[name]) / 12 for name in (schema.OPERATION_DATE, schema.FAULT_DATE)]
        years = np.clip(np.floor(numbers[AGE] / 365.25) / self.max_years, 0, 1)
        calendar = np.nan_to_num(np.column_stack([*both, years]), nan=0.5)
        text = nothing
        if self.text:
            text = self.text.odds(records) if types is None else self.text.of_training_rows()
        return Encoded(codes, ranks, calendar.astype(np.float32), np.hstack(earlier), text)

    def _codes(self, records: pl.DataFrame) -> Array:
        codes = _folded(records, self.categorical).select(self._coding).to_numpy(order="c")
        return codes.reshape(records.height, len(self.levels)).astype(np.int32, copy=False)

    def as_of_today(self, encoded: Encoded) -> Encoded:
        """The same rows, as they would be read if they came after all the training rows."""
        ranks = encoded.ranks.copy()
        ranks[:, list(self.scales).index(FAULT_DAY)] = self.scales[FAULT_DAY][1][-1]
        return replace(encoded, ranks=ranks)

    def new_values(self, records: pl.DataFrame, encoded: Encoded) -> dict[str, pl.Series]:
        """Which records hold a value that training never met, in the columns that have any."""
        new = encoded.codes == UNSEEN
        return {
            name: pl.Series(new[:, at]) & records[name].is_not_null()
            for at, name in enumerate(self.categorical)
            if new[:, at].any()
        }

    def _rank(self, name: str, numbers: Array) -> Array:
        values, quantiles = self.scales[name]
        typical = 1.0 if name == FAULT_DAY else 0.5
        missing = BLANK if name in self.with_blanks else typical
        return np.where(np.isnan(numbers), missing, np.interp(numbers, values, quantiles))

    def save(self, folder: Path) -> None:
        tables = {"levels", "counts", "text"}
        plain = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in tables}
        write_json(
            folder / "encoder.json", plain | {"keys": list(self.levels), "text": bool(self.text)}
        )
        if self.text:
            self.text.save(folder)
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
        text = Text.load(folder) if plain.pop("text", False) else None
        return cls(levels=levels, counts=counts, shape=shape, text=text, **plain)


def _folded(records: pl.DataFrame, categorical: list[str]) -> pl.DataFrame:
    return pl.DataFrame([records[schema.ASSET], *(fold(records[name]) for name in categorical)])


def _value(key: str, categorical: list[str], shape: Shape) -> pl.Expr:
    if key == FAMILY:
        parts = [pl.col(part).fill_null("") for part in shape.family_parts if part in categorical]
        return pl.concat_str(parts, separator="\t").alias(key)
    return pl.col(key) if key == schema.ASSET else pl.col(key).fill_null("")


def _code(value: pl.Expr, levels: pl.Series) -> pl.Expr:
    place = value.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int32)
    return (place + 1).fill_null(UNSEEN)


def _numbers(records: pl.DataFrame, numeric: list[str]) -> dict[str, Array]:
    """NaN where blank."""
    fault, service = days(records[schema.FAULT_DATE]), days(records[schema.OPERATION_DATE])
    turn = days_into_year(records[schema.FAULT_DATE]) * (2 * np.pi / 365.25)
    return {
        AGE: np.where(fault >= service, fault - service, np.nan),
        COMMISSIONED: service,
        SEASON[0]: np.cos(turn),
        SEASON[1]: np.sin(turn),
        FAULT_DAY: fault,
        **{name: records[name].to_numpy().astype(float) for name in numeric},
    }


def _scale(numbers: Array) -> list[list[float]]:
    known = numbers[~np.isnan(numbers)]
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


def _mix(counts: Array, code: Array | slice, prior: float) -> Array:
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
