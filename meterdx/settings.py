"""Typed, frozen settings, from meterdx.toml and METERDX_* variables."""

import difflib
import tomllib
import zoneinfo
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from meterdx.errors import InputError

DEFAULT_FILE = Path("meterdx.toml")

ResamplingMethod = Literal["none", "weights", "paper", "smote-nc"]
Optimizer = Literal["sgd", "rmsprop", "adagrad", "adadelta", "adamax", "adam"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_the_nearest_key(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(key, cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key '{key}'; the nearest known one is '{nearest[0]}'")
        return values


class Columns(Section):
    """Which columns are features, and the header of any role that isn't recognised."""

    categorical: tuple[str, ...] | None = None
    numeric: tuple[str, ...] = ()
    asset_number: str | None = None
    operation_date: str | None = None
    fault_date: str | None = None
    fault_type: str | None = None
    equipment_type: str | None = None
    equipment_status: str | None = None
    equipment_specification: str | None = None
    communication_mode: str | None = None
    manufacturer: str | None = None
    power_supply_unit: str | None = None
    fault_source: str | None = None
    batch: str | None = None

    @model_validator(mode="after")
    def _name_each_feature_once(self) -> Self:
        names = [*(self.categorical or ()), *self.numeric]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the feature '{name}' is named twice")
            if not name.strip() or name.startswith(("_", "^")) or name == "*":
                raise ValueError(f"write the feature '{name}' starting with a letter or digit")
        return self


class Reading(Section):
    encoding: str | None = None
    date_order: Literal["day-first", "month-first", "year-first"] | None = None
    decimal: Literal["point", "comma"] | None = None

    @model_validator(mode="after")
    def _know_the_encoding(self) -> Self:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"unknown encoding '{self.encoding}'; try 'gb18030'") from None
        return self


class Screening(Section):
    min_records: int = Field(100, ge=1)
    drop_incomplete: bool | None = None


class Split(Section):
    method: Literal["date", "random"] = "date"
    test_share: float = Field(0.15, gt=0, le=0.4)
    validation_share: float = Field(0.2, gt=0, le=0.4)
    fold: int = Field(0, ge=0)


class Features(Section):
    max_width: int = Field(192, ge=16, le=2048)


class Resampling(Section):
    method: Literal["auto"] | ResamplingMethod = "auto"
    strength: float = Field(0.5, ge=0, le=1)


class Training(Section):
    """`None` leaves a value to the model and the preset."""

    models: str = "daily"
    preset: Literal["tuned", "paper"] = "tuned"
    time_limit: float | None = Field(None, gt=0)
    batch_size: int | None = Field(None, ge=1)
    optimizer: Optimizer | None = None
    learning_rate: float | None = Field(None, gt=0)
    max_epochs: int | None = Field(None, ge=1)
    dbn_layers: int = Field(2, ge=1, le=8)
    max_rows: int | None = Field(None, ge=100)
    cores: int | None = Field(None, ge=1)
    dask_scheduler: str | None = None


class Diagnosis(Section):
    objective: Literal["balanced", "accuracy", "macro-f1"] = "balanced"
    coverage: float = Field(0.9, ge=0.5, lt=1)


class Operation(Section):
    """How meterdx is run. Nothing here changes what a model learns."""

    inbox: Path | None = None
    keep_runs: int = Field(14, ge=1)
    stale_after_hours: float = Field(50, gt=0)
    webhook: str | None = Field(None, pattern="^https?://")


class Serve(Section):
    """Read once, when `serve` starts. An empty cron line turns its schedule off."""

    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(4200, ge=0, le=65535)
    auth: str | None = Field(None, pattern="^[!-9;-~]+:[ -~]+$")
    daily: str = "0 2 * * *"
    weekly: str = "0 4 * * 0"
    timezone: str = "UTC"
    # Sets this workspace's deployments apart on a server that others use too.
    name: str | None = Field(None, pattern=r"^[\w-]+$")

    @model_validator(mode="after")
    def _know_the_time_zone(self) -> Self:
        if self.timezone != "UTC" and self.timezone not in zoneinfo.available_timezones():
            raise ValueError(f"unknown timezone '{self.timezone}'; try 'Asia/Shanghai'")
        return self


class Settings(Section):
    seed: int = Field(0, ge=0, lt=2**31 - 1000)
    columns: Columns = Columns()
    reading: Reading = Reading()
    screening: Screening = Screening()
    split: Split = Split()
    features: Features = Features()
    resampling: Resampling = Resampling()
    training: Training = Training()
    diagnosis: Diagnosis = Diagnosis()
    actions: dict[str, str] = {}
    operation: Operation = Operation()
    serve: Serve = Serve()

    def changed(self, changes: dict[str, Any]) -> Self:
        """A copy with nested changes, such as `{"training": {"batch_size": 50}}`."""
        try:
            return self.model_validate(_merge(self.model_dump(), changes))
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, problem['loc'])) or 'top level'}: "
                f"{problem['msg'].removeprefix('Value error, ')}"
                for problem in error.errors()
            )
            raise InputError("Bad settings. " + "; ".join(problems)) from None


class _Environment(Settings, BaseSettings):
    model_config = SettingsConfigDict(env_prefix="METERDX_", env_nested_delimiter="__")


def load_settings(path: Path | None = None, defaults: Settings | None = None) -> Settings:
    """Read `path`, or ./meterdx.toml if there is one. METERDX_* variables override the file."""
    if path is None and DEFAULT_FILE.is_file():
        path = DEFAULT_FILE
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}
        return (defaults or Settings()).changed(_merge(written, EnvSettingsSource(_Environment)()))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read the settings file {path}: {error}") from None
    except SettingsError as error:
        raise InputError(f"Bad METERDX_* variable: {error}") from None


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if nested else value
    return merged
