import polars as pl
import pytest

from meterdx.register import StoredRegister
from meterdx.stages.monitor import DEFECTS, monitor
from meterdx.stages.prepare import screen
from meterdx.wording import words
from tests import pipeline
from tests.monitoring.test_defects import relabelled, with_batches

BATCH = pl.col("batch")


def screened(root, export, **changes):
    return pipeline.released(root, export, pipeline.settings_with(**changes), last=screen)


@pytest.mark.parametrize("cohorts", [None, False, True])
def test_a_defect_comes_with_its_meters_and_its_warranty_claims(tmp_path, cohorts):
    export = relabelled(with_batches(1500), BATCH == "7").with_columns(
        address=pl.lit("1 Mill Lane")
    )
    run = screened(tmp_path, export, columns={"keep": ["address"]}, fleet={"warranty_years": 3})
    if cohorts is not None:
        failed = export.select("asset_number", "batch", "operation_date", removal_date="fault_date")
        sound = failed.with_columns(asset_number="9" + pl.col("asset_number"), removal_date=None)
        register = pl.concat([failed, sound]).with_columns(manufacturer=pl.lit("ACME"))
        if cohorts:
            register = register.drop("asset_number").with_columns(meters=4)
        register.write_csv(path := tmp_path / "register.csv")
        StoredRegister(run.workspace).add(path, run.settings, run.table("records"), named=True)

    found = monitor(run).defects
    [alert], batch = found.alerts, export.filter(BATCH == "7")
    assert f"batch Acme / 7: {batch.height} of its {batch.height} " in words(found.notices()[0])
    young = batch["fault_date"] < batch["operation_date"].dt.offset_by("3y")
    assert 0 < alert.within_warranty == young.sum() < alert.observed
    assert alert.in_service == {None: None, False: batch.height, True: 4 * batch.height}[cohorts]
    meters = pl.read_csv(run.folder / alert.file, infer_schema=False)
    assert meters.filter(state="failed").height == batch.height
    assert meters.height == batch.height * (1 if cohorts is None else 2)
    assert "address" not in meters
    assert pl.read_csv(run.folder / DEFECTS)["file", "excess"].row(0) == (alert.file, alert.excess)


def test_no_fault_found_is_no_defect(tmp_path):
    export = relabelled(with_batches(1500), BATCH == "7", "No fault found")
    export = relabelled(export, BATCH == "8", "tested well")
    run = screened(tmp_path, export, fault_types={"not_a_fault": ["tested well"]})
    assert monitor(run).defects.alerts == []
