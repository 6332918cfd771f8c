"""Sentences about exports and their labels."""

from meterdx.wording.notice import N_

SENTENCES: dict[str, str] = {
    "label_is_pending": N_(
        "The label '{label}' crowds the newest faults and is later replaced, so it is taken to "
        "mean 'not known yet': its faults count as open, and it is not learned. To settle this, "
        "add {value} to fault_types.open."
    ),
    "label_may_be_pending": N_(
        "Nearly all of the newest faults have the new label '{label}', which is learned as a "
        "fault type. If it means 'not known yet', add {value} to fault_types.open."
    ),
    "type_may_be_renamed": N_(
        "The fault type '{old}' stopped around {day}, just as '{new}' started. If they are the "
        "same, add this line under [fault_types.names]: {line}"
    ),
    "export_may_double": N_(
        "{name} added {rows:,} rows without an asset or ticket number, on days that the history "
        "already covered. If they are the same faults under other values, they now count twice: "
        "withdraw the earlier exports, or this one with `meterdx forget {handle}`."
    ),
}
