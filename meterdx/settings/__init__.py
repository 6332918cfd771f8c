"""Typed, frozen settings, from meterdx.toml and METERDX_* variables."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from meterdx.errors import InputError
from meterdx.settings.fleet import Fleet
from meterdx.settings.learning import (
    Diagnosis,
    Features,
    Optimizer,
    Resampling,
    ResamplingMethod,
    Screening,
    Split,
    Training,
)
from meterdx.settings.operation import Operation, Serve
from meterdx.settings.reading import Columns, FaultTypes, Reading
from meterdx.settings.section import STORED, Section

__all__ = [
    "Columns",
    "Diagnosis",
    "FaultTypes",
    "Features",
    "Fleet",
    "Operation",
    "Optimizer",
    "Reading",
    "Resampling",
    "ResamplingMethod",
    "Screening",
    "Serve",
    "Settings",
    "Split",
    "Training",
    "load_settings",
]

DEFAULT_FILE = Path("meterdx.toml")


class Settings(Section):
    seed: int = Field(0, ge=0, lt=2**31 - 1000)
    language: Literal["en", "zh"] = "en"
    columns: Columns = Columns()
    reading: Reading = Reading()
    fault_types: FaultTypes = FaultTypes()
    screening: Screening = Screening()
    split: Split = Split()
    features: Features = Features()
    resampling: Resampling = Resampling()
    training: Training = Training()
    diagnosis: Diagnosis = Diagnosis()
    actions: dict[str, str] = Field(default_factory=dict)
    fleet: Fleet = Fleet()
    operation: Operation = Operation()
    serve: Serve = Serve()

    @classmethod
    def stored(cls, values: dict[str, Any]) -> Self:
        """Settings as a run kept them, less any that no longer exist."""
        return cls.model_validate(values, context=STORED)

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
