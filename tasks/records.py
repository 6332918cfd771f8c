"""From exports to encoded rows."""

import logging

from meterdx.fitting.parts import PARTS
from meterdx.runs.results import Cleaned, Divided, Encoding, Ingested, Resampled, Screened
from meterdx.runs.run import TRIAL, Run
from meterdx.stages import prepare
from meterdx.stages.audit import Audited, audit
from meterdx.stages.encode import encode
from meterdx.stages.ingest import ingest
from meterdx.stages.train import resample
from meterdx.wording import words
from tasks.dashboard import MAX_ROWS, say, show, warn
from tasks.registry import shows

ADDED = (
    "Added {file}: {rows:,} rows, {accepted:,} accepted, {open:,} open, {duplicate:,} duplicate, "
    "{rejected:,} rejected; {confirmed:,} records confirmed, {corrected:,} corrected"
)


@shows(ingest, "ingest")
def show_exports(ingested: Ingested, *_: object) -> None:
    """In sentences, since the dashboard lets a wide table run under its side panel."""
    news = []
    for each in ingested.receipts:
        line = each["message"] or f"{each['file']} is {each['outcome']}."
        line = ADDED.format(**each) if each["outcome"] == "added" else line
        say(line, logging.WARNING if "refused" in each["outcome"] else logging.INFO)
        if each["outcome"] != "known":
            news.append(line)
    held = (
        f"The history holds {ingested.records:,} confirmed and {ingested.open_records:,} open "
        "records"
    )
    say(held)
    show("exports", "Exports", held, *news[-MAX_ROWS:])


@shows(audit, "audit labels")
def show_audit(audited: Audited, *_: object) -> None:
    if audited.followed:
        warn(words(audited.followed.notice))
        return
    for export in audited.set_aside:
        warn(f"Set {export.name} aside. {words(export.set_aside) if export.set_aside else ''}")


@shows(prepare.clean, "clean")
def show_row_counts(cleaned: Cleaned, _: Run) -> None:
    for reason, count in cleaned.dropped.items():
        say(f"Left out {count:,} rows: {reason}")
    rows = [("kept", cleaned.kept), ("open", cleaned.open), *cleaned.dropped.items()]
    show("row-counts", "Row counts", header=("rows", "count"), rows=rows)


@shows(prepare.screen, "screen")
def show_screening(screened: Screened, _: Run) -> None:
    if rare := screened.screened_out:
        say("Screened out as rare: " + ", ".join(f"{n} ({count})" for n, count in rare.items()))
    rows = [(name, count, "kept") for name, count in screened.fault_types.items()]
    rows += [(name, count, "screened out") for name, count in rare.items()]
    show("screening", "Screening", header=("fault type", "records", "outcome"), rows=rows)


@shows(prepare.split, "split")
def show_split(divided: Divided, _: Run) -> None:
    spans = zip(PARTS, (divided.train, divided.validation, divided.test), strict=True)
    parts = (f"{span.rows:,} {name} ({span.first} to {span.last})" for name, span in spans)
    say(f"Split by {'date' if divided.method == 'date' else 'lot'}: {', '.join(parts)}")


@shows(encode, "encode")
def show_encoding(encoding: Encoding, run: Run) -> None:
    columns = ", ".join([*run.kinds.features, "the dates"])
    say(f"Encoded {columns}; {encoding.width} columns for the papers' models")


@shows(resample, "resample", retries=1)
def show_resampling(resampled: Resampled, run: Run, fit: str) -> None:
    if fit == TRIAL:
        counts = (run.get(Screened).fault_types, resampled.before, resampled.after)
        rows = list(zip(*counts, strict=True))
        say("Resampled: " + ", ".join("{} {:,} to {:,}".format(*row) for row in rows))
        show("resampling", "Training rows", header=("fault type", "before", "after"), rows=rows)
