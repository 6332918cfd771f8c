"""How exports are read."""

from typing import Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, model_validator

from meterdx.settings.section import Section


class Columns(Section):
    """Which columns are features, and the header of any role that isn't recognised."""

    categorical: tuple[str, ...] | None = None
    numeric: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    asset_number: str | None = None
    ticket_number: str | None = None
    operation_date: str | None = None
    fault_date: str | None = None
    confirmed_date: str | None = None
    fault_type: str | None = None
    equipment_type: str | None = None
    equipment_status: str | None = None
    equipment_specification: str | None = None
    communication_mode: str | None = None
    manufacturer: str | None = None
    power_supply_unit: str | None = None
    fault_source: str | None = None
    batch: str | None = None
    # In a register.
    removal_date: str | None = None
    meters: str | None = None

    @model_validator(mode="after")
    def _name_each_column_once(self) -> Self:
        names = [*(self.categorical or ()), *self.numeric, *self.text, *self.keep]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the column '{name}' is named twice")
            if not name.strip() or name.startswith(("_", "^")) or name == "*":
                raise ValueError(f"write the column '{name}' starting with a letter or digit")
        return self


class Reading(Section):
    encoding: str | None = None
    date_order: Literal["day-first", "month-first", "year-first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    time_zone: str | None = None

    @model_validator(mode="after")
    def _know_the_encoding(self) -> Self:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"unknown encoding '{self.encoding}'; try 'gb18030'") from None
        return self

    @model_validator(mode="after")
    def _know_the_time_zone(self) -> Self:
        if self.time_zone and self.time_zone not in available_timezones():
            raise ValueError(f"unknown time zone '{self.time_zone}'; try 'Asia/Shanghai'")
        return self


class FaultTypes(Section):
    # Besides the usual words for "not known yet".
    open: tuple[str, ...] = ()
    not_a_fault: tuple[str, ...] = ()
    names: dict[str, str] = Field(default_factory=dict)
