"""Sentences of the work list, and about how its diagnoses turned out."""

from meterdx.wording.notice import N_

NOT_IN_REGISTER = N_("the register does not describe this meter")
SENTENCES = {
    "check-row": N_("Check this row: {value}."),
    "value-new": N_("{column} '{value}' is new to the model."),
    "value-unreadable": N_("{column} '{value}' could not be read."),
    "rarer-type": N_("A rarer type than the most probable, but likely enough to check."),
    "long-open": N_("Still open after {value} days, which speaks for this type."),
    "list-not-kept": N_("The diagnoses were not kept for the track record: {cause}"),
    "list-no-signal": N_("This model did no better than the fault types' shares alone."),
    "list-simulated": N_("This model learned from simulated data."),
    "track-record": N_(
        "Of {count:,} recent diagnoses that are now confirmed, {right:.0%} were right, where the "
        "model expected {stated:.0%}."
    ),
}
