"""What models learn from, and how."""

from typing import Literal

from pydantic import Field

from meterdx.settings.section import Section

ResamplingMethod = Literal["none", "weights", "paper", "smote-nc"]
Optimizer = Literal["sgd", "rmsprop", "adagrad", "adadelta", "adamax", "adam"]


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
