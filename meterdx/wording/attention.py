"""Sentences about the exports that a run took."""

from meterdx.wording.notice import N_

SENTENCES = {
    "many-rejected": N_(
        "{rejected:,} of {rows:,} rows of {file} were rejected. `meterdx check {path}` shows why."
    ),
}
