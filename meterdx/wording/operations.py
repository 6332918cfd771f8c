"""Sentences about the workspace's health, and notifications."""

from meterdx.wording.notice import N_

SENTENCES = {
    "export-refused": N_("An export was refused. {message}"),
    "more-refused": N_("Earlier exports that were refused are still in the inbox: {count:,}."),
    "inbox-quiet": N_(
        "No usable export has come since {since}. Check the job that writes to {inbox}. If such "
        "gaps are usual, raise operation.quiet_after_days."
    ),
    "nothing-usable": N_(
        "No export has been usable since {since}, so the model and the work list are falling "
        "behind. The exports' format may have changed."
    ),
    "champion-held": N_(
        "Every new model since {since} has been held back, so the model in use, {champion}, is "
        "falling behind. `meterdx status` gives the reasons."
    ),
    "run-held-back": N_("The model of run {run} was held back. {reason}"),
    "run-failed": N_("A run failed. {cause}"),
    "run-not-started": N_("A run could not start. {cause}"),
    "run-crashed": N_("A run crashed. {cause}"),
    "process-killed": N_("Its process was killed, or the machine stopped."),
    "disk-full": N_("The disk of {folder} is full: {free:.1f} MB are free."),
    "serve-stopped": N_("No more runs will start. {cause}"),
}
