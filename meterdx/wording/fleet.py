"""Sentences about the register, rates and forecasts."""

from meterdx.wording.notice import N_, NN_

SENTENCES: dict[str, str | tuple[str, str]] = {
    "fails_too_often": N_(
        "{name} fails too often: {failures:,} failures since {since}, where the usual rate would "
        "give {expected:,.0f}. Still in service: {in_service:,}."
    ),
    "fails_too_often_with": N_(
        "{name} fails too often with '{fault_type}': {failures:,} failures since {since}, where "
        "the usual rate would give {expected:,.0f}. Still in service: {in_service:,}."
    ),
    "more_fail_too_often": NN_(
        "{count} more alert on failure rates is active.",
        "{count:,} more alerts on failure rates are active.",
    ),
    "no_outlook": N_("There are no failure rates and no forecast. {cause}"),
    "register_refused": N_("No new edition of the register was taken. {cause}"),
    "register_stale": N_(
        "The register dates from {dated}, so rates and forecasts miss the meters installed and "
        "removed since. Give a new edition to `meterdx train --register FILE`."
    ),
    "faults_matched": N_(
        "{matched:,} of {faults:,} faults matched the register: {by_asset:,} by asset number, and "
        "{by_family:,} by batch or manufacturer."
    ),
    "faults_unmatched": N_(
        "Faults that match no meter or batch of the register, and are in no rate: {faults:,}."
    ),
    "records_span": N_("Service and failures are counted from {first} to {last}."),
    "faults_before_records": N_(
        "Earlier faults, which are in no rate: {faults:,}. To count from another day, set "
        "`fleet.records_start`."
    ),
    "records_gap": N_(
        "Almost no fault was recorded from {first} to {last}. Ratios, alerts and forecasts take "
        "that for a gap in the records."
    ),
    "register_ragged": N_(
        "Rows of the register left out for the wrong number of cells: {rows:,}, as on line {line}."
    ),
    "register_bad_removal": N_(
        "Rows of the register left out for an unreadable removal date: {rows:,}, as on line {line}."
    ),
    "register_removed_early": N_(
        "Rows of the register left out for a removal before the operation date: {rows:,}, as on "
        "line {line}."
    ),
    "register_bad_count": N_(
        "Rows of the register left out for a count of meters that is no whole number: {rows:,}, "
        "as on line {line}."
    ),
    "register_repeats": N_("Rows of the register that repeat a meter, and count once: {rows:,}."),
    "register_undated": N_(
        "Rows of the register without a readable operation date: {rows:,}. They are taken to be "
        "as old as the rest of their batch."
    ),
}
