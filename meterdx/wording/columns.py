"""What people call the canonical columns."""

from meterdx.wording.notice import N_, Notice, notice

_TITLES = {
    "asset_number": N_("asset number"),
    "ticket_number": N_("ticket number"),
    "operation_date": N_("operation date"),
    "fault_date": N_("fault date"),
    "confirmed_date": N_("confirmed date"),
    "removal_date": N_("removal date"),
    "fault_type": N_("fault type"),
    "equipment_type": N_("equipment type"),
    "equipment_status": N_("equipment status"),
    "equipment_specification": N_("equipment specification"),
    "communication_mode": N_("communication mode"),
    "manufacturer": N_("manufacturer"),
    "power_supply_unit": N_("power supply unit"),
    "fault_source": N_("fault source"),
    "batch": N_("batch"),
}
SENTENCES = {f"column-{name}": title for name, title in _TITLES.items()}


def column_title(name: str) -> Notice:
    """A user's own column keeps its name in every language."""
    return notice(f"column-{name}") if name in _TITLES else notice("as-written", text=name)
