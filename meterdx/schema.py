"""The canonical columns of a record."""

from collections.abc import Mapping
from typing import Any

ASSET = "asset_number"
OPERATION_DATE = "operation_date"
FAULT_DATE = "fault_date"
FAULT_TYPE = "fault_type"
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
ROLES = (ASSET, *ATTRIBUTES, OPERATION_DATE, FAULT_DATE, FAULT_TYPE)

# Where a record came from. The prefix keeps these apart from users' own columns.
FILE = "_file"
LINE = "_line"
# In a run: the number of a record's fault type, and its side of the split.
TYPE_NUMBER = "_type"
PART = "_part"
BOOKKEEPING = (FILE, LINE, TYPE_NUMBER, PART, "_status", "_reason")


def feature_columns(columns: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    """The categorical and the numeric features in the schema of a table of records."""
    fixed = (ASSET, OPERATION_DATE, FAULT_DATE, FAULT_TYPE)
    names = [name for name in columns if name not in fixed and name not in BOOKKEEPING]
    numeric = [name for name in names if columns[name].is_numeric()]
    return [name for name in names if name not in numeric], numeric
