"""Sentences about how a model learned."""

from meterdx.wording.notice import N_

SENTENCES = {
    "time-limit": N_("Stopped at its time limit of {seconds:g} s."),
    "diverged": N_("Training diverged in epoch {epoch}. Lower the rate."),
    "sampled": N_("Learned from {rows:,} of {of:,} rows."),
    "rows-in-time": N_("The time limit of {seconds:g} s allowed {rows:,} rows."),
    "iteration-limit": N_("The solver stopped at its limit of {iterations:,} iterations."),
    "text-only-confirmed": N_(
        "The text '{column}' is blank in {open:.0%} of open faults but {confirmed:.0%} of "
        "confirmed ones, so it seems to be written after the repair. Models learn it only from "
        "faults that were exported while still open."
    ),
    "text-rewritten": N_(
        "The text '{column}' changed on confirmation in {share:.0%} of faults, and may give the "
        "answer away. Models learn it only from faults that were exported while still open."
    ),
    "text-tells-more": N_(
        "The text '{column}' says far more about confirmed faults than about open ones, so it "
        "seems to be rewritten after the repair. Models learn it only from faults that were "
        "exported while still open."
    ),
    "one-answer": N_("Gives one fault type for every test row."),
    "no-better": N_("No better than the fault types' shares alone."),
}
