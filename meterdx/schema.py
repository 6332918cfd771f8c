"""The canonical columns of a record, and the kinds of its other columns."""

from dataclasses import dataclass
from typing import Literal

ASSET = "asset_number"
OPERATION_DATE = "operation_date"
FAULT_DATE = "fault_date"
FAULT_TYPE = "fault_type"
TICKET = "ticket_number"
CONFIRMED_DATE = "confirmed_date"
# In a register of meters.
REMOVAL_DATE = "removal_date"
METERS = "meters"
ATTRIBUTES = (
    "equipment_type",
    "equipment_status",
    "equipment_specification",
    "communication_mode",
    "manufacturer",
    "power_supply_unit",
    "fault_source",
    "batch",
)
ROLES = (ASSET, TICKET, *ATTRIBUTES, OPERATION_DATE, FAULT_DATE, CONFIRMED_DATE, FAULT_TYPE)

# Where a record came from. The prefix keeps these apart from users' own columns.
FILE = "_file"
LINE = "_line"
# The start of the hash of the export that gave a record its fault type; null while it is open.
EXPORT = "_export"
# In a run: the number of a record's fault type, and its part of the split.
TYPE_NUMBER = "_type"
PART = "_part"

# The matrix that a model reads.
# paper: one-hot attributes, the two months, years in service, and any numeric columns
# wide:  more one-hot columns, exact dates and age, and earlier faults
# codes: every level as a number, and piecewise-linear numbers
View = Literal["paper", "wide", "codes"]


@dataclass(frozen=True)
class Kinds:
    """The columns of some records that have no role, by the kind that the settings declare."""

    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    # Copied to the work list; never features.
    kept: tuple[str, ...] = ()

    @property
    def features(self) -> tuple[str, ...]:
        return (*self.categorical, *self.numeric, *self.text)
