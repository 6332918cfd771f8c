"""Looks for family defects, drift and leaks, and scores earlier diagnoses."""

import polars as pl

from meterdx import schema
from meterdx.diagnosis.track_record import track_record
from meterdx.exports import write_table
from meterdx.monitoring.leaks import find_leaks
from meterdx.runs.results import Monitored, Screened
from meterdx.runs.run import Run, stage

DEFECTS = "defects.csv"


@stage(Monitored)
def monitor(run: Run) -> Monitored:
    # Imported here, so that SciPy's 40 MB are not held while the trainers run.
    from meterdx.monitoring.defects import find_defects
    from meterdx.monitoring.drift import find_drift, find_growing

    records = run.table("records")
    confirmed = records.drop_nulls(schema.FAULT_TYPE)
    defects = find_defects(confirmed, run.kinds)
    if defects["alerts"]:
        write_table(pl.DataFrame(defects["alerts"]), run.folder / DEFECTS)
    return Monitored(
        {
            "defects": defects,
            "drift": find_drift(records, run.kinds),
            "growing": find_growing(confirmed, run.get(Screened).screened_out),
            "leaks": find_leaks(records, run.kinds),
            "track_record": track_record(run.workspace, records),
        }
    )
