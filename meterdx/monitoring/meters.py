"""For each family defect, the file of meters that goes to the supplier or the crews."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from meterdx import schema
from meterdx.exports import write_table
from meterdx.monitoring.families import MAKER, defining
from meterdx.monitoring.findings import Defect
from meterdx.register.concerned import (
    ALERTS,
    COMMISSIONED,
    IN_SERVICE,
    meters_concerned,
    meters_file,
)
from meterdx.register.spelling import respell


def write_meters(
    alerts: Sequence[Defect],
    failures: pl.DataFrame,
    register: pl.DataFrame | None,
    warranty_years: float | None,
    folder: Path,
) -> list[Defect]:
    """Write the files under `folder`, and give the alerts with their files and counts."""
    written = {}
    # A national register is searched once for each manufacturer, not for each alert.
    for maker in {alert.family.get(MAKER) for alert in alerts}:
        failed = _made_by(failures, maker)
        serving = None if register is None else _made_by(register, maker)
        for rank, alert in enumerate(alerts, start=1):
            if alert.family.get(MAKER) == maker:
                table = meters_concerned(_of(alert, failed), serving, alert.family, warranty_years)
                file = f"{ALERTS}/{meters_file('share', rank, alert.name)}"
                write_table(table, folder / file)
                listed = serving is not None and {*alert.family} <= {COMMISSIONED, *serving.columns}
                written[rank] = replace(
                    alert,
                    file=file,
                    in_service=_in_service(table) if listed else None,
                    within_warranty=int(table["within_warranty"].sum()) if warranty_years else None,
                )
    return [written[rank] for rank in sorted(written)]


def _made_by(meters: pl.DataFrame, maker: str | None) -> pl.DataFrame:
    if maker is None or MAKER not in meters:
        return meters
    return meters.filter(pl.col(MAKER) == respell(pl.Series([maker]), meters[MAKER]).item())


def _of(alert: Defect, failures: pl.DataFrame) -> pl.DataFrame:
    failed = failures.filter(pl.col(schema.FAULT_TYPE) == alert.fault_type)
    values = defining(failed, alert.level)
    return failed.filter(*(values[name].eq_missing(own) for name, own in alert.family.items()))


def _in_service(table: pl.DataFrame) -> int:
    serving = table.filter(state=IN_SERVICE)
    return int(serving[schema.METERS].sum()) if schema.METERS in serving else serving.height
