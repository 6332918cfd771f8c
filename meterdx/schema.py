"""The canonical columns of a record."""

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
