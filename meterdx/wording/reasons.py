"""The parts of a diagnosis's reasons."""

from meterdx.wording.notice import N_

SENTENCES = {
    "reason-for": N_("{attribute}: {value}"),
    "reason-against": N_("{attribute}: {value} (speaks against)"),
    "reason-slight": N_("{attribute}: {value} (little weight)"),
    "reason-age": N_("years in service"),
    "reason-month": N_("month of the fault"),
    "reason-asset": N_("earlier faults of this asset"),
    "reason-blank": N_("unknown"),
    "reason-no-phrase": N_("no telling words"),
}
