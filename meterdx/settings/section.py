"""What every table of the settings file has in common."""

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationInfo, model_validator

STORED = "stored"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_the_nearest_key(cls, values: Any, info: ValidationInfo) -> Any:
        if info.context == STORED:
            return {key: value for key, value in values.items() if key in cls.model_fields}
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(key, cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key '{key}'; the nearest known one is '{nearest[0]}'")
        return values
