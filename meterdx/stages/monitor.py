"""Looks for family defects, drift, growing fault types and leaks."""

from dataclasses import replace

import polars as pl

from meterdx import schema
from meterdx.delays import Delays
from meterdx.exports import is_not_a_fault, write_table
from meterdx.monitoring.findings import Defect, Findings
from meterdx.monitoring.leaks import find_leaks
from meterdx.monitoring.meters import write_meters
from meterdx.register import StoredRegister
from meterdx.runs.results import Screened
from meterdx.runs.run import Run, stage

DEFECTS = "defects.csv"


@stage(Findings)
def monitor(run: Run) -> Findings:
    # Imported here, so that SciPy's 40 MB are not held while the trainers run.
    from meterdx.monitoring.defects import find_defects
    from meterdx.monitoring.drift import find_drift
    from meterdx.monitoring.growing import find_growing

    records = run.table("records")
    labels = records[schema.FAULT_TYPE]
    failures = records.filter(~is_not_a_fault(labels, run.settings.fault_types))
    defects = find_defects(failures, run.kinds)
    if defects.alerts:
        defects = replace(defects, alerts=_write_alerts(run, defects.alerts, failures))
    delays = Delays.measure(records, labels.drop_nulls().unique().sort().to_list())
    screened = run.get(Screened)
    waits = delays.median_days() if delays else {}
    return Findings(
        defects,
        find_drift(records, run.kinds, delays),
        find_growing(records, screened.screened_out, delays),
        find_leaks(records, run.kinds),
        {name: days for name, days in waits.items() if name in screened.fault_types},
    )


def _write_alerts(run: Run, alerts: list[Defect], failures: pl.DataFrame) -> list[Defect]:
    # The files go to suppliers, and what a ticket says about a customer must not.
    failures = failures.drop(*run.kinds.text, *run.kinds.kept)
    register, warranty = StoredRegister(run.workspace).meters(), run.settings.fleet.warranty_years
    alerts = write_meters(alerts, failures, register, warranty, run.folder)
    table = pl.DataFrame([alert.row() for alert in alerts], infer_schema_length=None)
    write_table(table, run.folder / DEFECTS)
    return alerts
