"""Sentences about defects, drift and leaks."""

from meterdx.wording.notice import N_

SENTENCES: dict[str, str] = {
    "family-defects": N_(
        "Possible family defects: {count:,}. The largest is {family}: {observed:,} of its "
        "{records:,} confirmed failures are {fault_type}, where the usual share would be "
        "{expected:,.0f}."
    ),
    "family-batch": N_("batch {name}"),
    "family-manufacturer": N_("manufacturer {name}"),
    "drift": N_(
        "Drift since {since} in {columns}. The largest: '{value}' went from {before:.0%} to "
        "{now:.0%} of records."
    ),
    "growing-type": N_(
        "The rare fault type '{fault_type}' is growing: {recent} of its {records} records are "
        "from the last {days} days."
    ),
    "leak-gives-answer": N_(
        "'{column}' may have been filled in after the repair: alone it gives the fault type of "
        "{share:.0%} of records. If so, the scores are too good to be true; leave it out of the "
        "[columns] settings."
    ),
    "leak-blank": N_(
        "'{column}' may have been filled in after the repair: it is blank in {open:.0%} of open "
        "faults, {confirmed:.0%} of confirmed. If so, the scores are too good to be true; leave "
        "it out of the [columns] settings."
    ),
}
