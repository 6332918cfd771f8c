"""Diagnoses the history's open faults with the champion, and scores its earlier diagnoses."""

import polars as pl

from meterdx import schema
from meterdx.delays import Delays
from meterdx.diagnosis.faults import keys_of
from meterdx.diagnosis.predictor import Predictor
from meterdx.diagnosis.queue import WORK_LIST, Diagnosed
from meterdx.diagnosis.track_record import keep, score
from meterdx.diagnosis.waiting import Waiting
from meterdx.diagnosis.worklist import Lister
from meterdx.exports.sheets import EXCEL_ROWS
from meterdx.runs.releases import Releases
from meterdx.runs.run import Run, stage

# What matters to the champion is measured on this many of the newest records.
IMPORTANCE_ROWS = 300


@stage(Diagnosed)
def diagnose(run: Run) -> Diagnosed:
    workspace, settings = run.workspace, run.settings
    champion = Releases.load(workspace).run()
    predictor = Predictor(champion)
    records = run.table("records").sort(schema.FAULT_DATE, maintain_order=True)
    still_open = records.filter(pl.col(schema.FAULT_TYPE).is_null())
    if lost := [name for name in predictor.card.columns if name not in records.columns]:
        record = score(workspace, records, settings.fault_types)
        return Diagnosed(champion.id, still_open.height, lost_columns=lost, track_record=record)

    known = records[schema.FAULT_TYPE].drop_nulls().unique().sort().to_list()
    lister = Lister(predictor, settings, known)
    # Learned afresh, since the champion may be older than these records.
    delays = Delays.fit(records, lister.fault_types)
    if delays:
        Waiting(delays, keys_of(still_open)).save(run)
    # A laboratory's export may have only a ticket and a fault type.
    headers = {name: own for each in run.manifest.exports for name, own in each.headers.items()}
    waited = (delays, delays.ages(still_open)) if delays else None
    table = lister.work_list(still_open, still_open, headers, waited=waited)
    files = [f"{WORK_LIST}.csv", *[f"{WORK_LIST}.xlsx"] * (table.height <= EXCEL_ROWS)]
    for name in files:
        lister.write(table, run.folder / name, headers)
    keep(workspace, champion.id, table)

    newest = records.tail(IMPORTANCE_ROWS)
    stock, no_fault = lister.expected(table)
    return Diagnosed(
        champion.id,
        still_open.height,
        files,
        stock,
        no_fault,
        lister.fault_types,
        by_waiting=bool(delays),
        importance=lister.explainer.importance(newest, headers, settings.language),
        track_record=score(workspace, records, settings.fault_types),
    )
