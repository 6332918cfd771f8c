"""Sentences about the audit of exports, the gate and the champion."""

from meterdx.wording.notice import N_

SENTENCES = {
    "as-written": "{text}",
    "first-champion": N_("No model was in use before."),
    "refitted": N_("The kind of model in use, {kind}, was refitted."),
    "new-kind": N_("{kind} beat {previous} beyond noise on validation."),
    "by-hand": N_("Chosen by hand."),
    "rolled-back": N_("Chosen by hand. It stays in use until another is promoted."),
    "overridable": N_("{reason} `meterdx promote {run}` releases it anyway."),
    "pinned": N_("A rollback pinned the model in use."),
    "nothing-to-compare": N_(
        "The model in use has {models}, which failed or was not trained, so there was nothing "
        "to compare with."
    ),
    "finds-less": N_(
        "Under the changed settings, the new model finds far less in the records than the one in "
        "use did. Check the columns."
    ),
    "bad-probabilities": N_("Its probabilities do not add up to 1."),
    "rule-too-costly": N_("Its diagnoses would give up {cost:.1%} of accuracy for rare types."),
    "refit-knows-less": N_("Refitted on all records, {model} fits them far worse than before."),
    "refit-note": N_("When {model} was refitted on all records: {note}"),
    "same-diagnosis": N_(
        "The model in use diagnoses every recent fault as {fault_type}, so its diagnoses tell a "
        "crew nothing. Only its probabilities differ. More telling columns would help."
    ),
    "no-signal": N_(
        "On the newest records the model in use does no better than the fault types' shares alone. "
        "The attributes say little about the fault, so treat its diagnoses as a guess."
    ),
    "held-back": N_("The new model was held back. {reason}"),
    "lost-columns": N_("No work list was written: the model in use needs {columns}."),
    "model-failed": N_("The model {model} failed: {cause}"),
    "set-aside": N_(
        "{file} is set aside, and no model learns from it. {reason} If they are right, run "
        "`meterdx accept {handle}`; if not, `meterdx forget {handle}`."
    ),
    "doubtful-labels": N_("Its fault types disagree with all that the model in use knows."),
    "doubtful-together": N_(
        "Its fault types, taken together over {exports:,} small exports, disagree with all "
        "that the model in use knows."
    ),
    "followed": N_(
        "The fault types in {exports:,} exports kept disagreeing with the model, but follow a "
        "pattern of their own. This looks like a lasting change, so they were taken back and are "
        "learned from. If they are wrong, run {commands}."
    ),
    "followed-since": N_(
        "The fault types in {exports:,} exports kept disagreeing with the model, but follow a "
        "pattern of their own. This looks like a lasting change, so models now learn only from "
        "faults since {since}. If those exports are wrong, run {commands}."
    ),
}
