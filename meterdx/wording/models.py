"""Sentences about how a model learned."""

from meterdx.wording.notice import N_

SENTENCES = {
    "time-limit": N_("Stopped at its time limit of {seconds:g} s."),
    "diverged": N_("Training diverged in epoch {epoch}. Lower the rate."),
    "sampled": N_("Learned from {rows:,} of {of:,} rows."),
    "rows-in-time": N_("The time limit of {seconds:g} s allowed {rows:,} rows."),
    "iteration-limit": N_("The solver stopped at its limit of {iterations:,} iterations."),
    "one-answer": N_("Gives one fault type for every test row."),
    "no-better": N_("No better than the fault types' shares alone."),
}
