"""Sentences with which the readers' pages turn a request down."""

from meterdx.wording.notice import N_

SENTENCES = {
    "web-not-found": N_("There is no such page or file. Old runs are removed after a while."),
    "web-no-model": N_("No model has been trained yet. Try again after the first run."),
    "web-busy": N_("Too many requests are waiting. Try again in a moment."),
    "web-too-large": N_("The limit is {megabytes:,} MB. Split it, or use `meterdx diagnose`."),
    "web-too-many": N_("The limit is {rows:,} tickets. Split them, or use `meterdx diagnose`."),
    "web-no-list": N_("There is no work list at present. The report says why."),
    "web-silent": N_("The request was not sent to its end."),
    "web-not-json": N_("The body is not JSON in UTF-8: {cause}"),
    "web-undated": N_("'{field}' holds no date that can be read. Write it as 2025-03-31."),
    "web-no-file": N_("Choose a file of tickets."),
}
