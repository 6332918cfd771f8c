"""Diagnoses the history's open faults with the champion, and writes the work list."""

import polars as pl

from meterdx import schema
from meterdx.diagnosis import reasons
from meterdx.diagnosis.predictor import Predictor
from meterdx.diagnosis.track_record import keep
from meterdx.diagnosis.worklist import expected_counts, work_list
from meterdx.exports import write_table
from meterdx.exports.writing import EXCEL_ROWS
from meterdx.runs.releases import Releases
from meterdx.runs.results import Diagnosed
from meterdx.runs.run import Run, stage

WORK_LIST = "work-list"
# What matters to the champion is measured on this many of the newest records.
IMPORTANCE_ROWS = 300


@stage(Diagnosed)
def diagnose(run: Run) -> Diagnosed:
    workspace = run.workspace
    champion = Releases.load(workspace).run()
    predictor = Predictor(champion)
    records = run.table("records").sort(schema.FAULT_DATE, maintain_order=True)
    still_open = records.filter(pl.col(schema.FAULT_TYPE).is_null())
    if lost := [name for name in predictor.card.columns if name not in records.columns]:
        return Diagnosed(champion.id, still_open.height, lost_columns=lost)

    headers = run.manifest.exports[-1].headers
    table = work_list(
        predictor,
        still_open,
        kinds=run.kinds,
        written=still_open,
        headers=headers,
        actions=run.settings.actions,
    )
    files = [f"{WORK_LIST}.csv", *[f"{WORK_LIST}.xlsx"] * (table.height <= EXCEL_ROWS)]
    for name in files:
        write_table(table, run.folder / name)
    keep(workspace, champion.id, table)

    newest = records.tail(IMPORTANCE_ROWS)
    weights = reasons.weigh(predictor, newest, predictor.probabilities(newest))
    means = weights.select(pl.all().abs().mean()).row(0, named=True)
    ranked = sorted(means, key=lambda name: -means[name])
    importance = {reasons.label(name, headers): means[name] for name in ranked}
    return Diagnosed(champion.id, still_open.height, files, expected_counts(table), importance)
