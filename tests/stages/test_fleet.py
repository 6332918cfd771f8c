import polars as pl
import pytest

from meterdx.diagnosis.champion import Champion
from meterdx.errors import InputError
from meterdx.fleet.results import Assessed
from meterdx.reporting.attention import attention
from meterdx.runs.card import Card
from meterdx.simulation.register import Population, simulate_fleet
from meterdx.stages import pipeline
from meterdx.stages.open_run import open_run
from meterdx.workspace import Workspace
from tests.pipeline import settings_with

FLEET = Population(
    meters=6_000, batches=12, years_installing=3, years_recorded=1, rate_multiple=5, planted_ratio=6
)


def take(workspace, settings, exports=(), register=None):
    return pipeline.take_exports(pipeline.Runner(), workspace, settings, exports, False, register)


def test_tickets_with_only_an_asset_number_and_a_register_give_a_whole_run(tmp_path):
    fleet, workspace = simulate_fleet(1, FLEET), Workspace.create(tmp_path / "workspace")
    export, register = tmp_path / "tickets.csv", tmp_path / "register.csv"
    newest = pl.int_range(pl.len()) >= pl.len() - 20
    thin = fleet.export.select("asset_number", "fault_date", pl.when(~newest).then("fault_type"))
    thin.write_csv(export)
    fleet.register.write_csv(register)
    settings = settings_with(
        columns={"categorical": ["batch", "power_supply_unit", "manufacturer"]},
        fleet={"warranty_years": 2, "register_path": register},
    )
    ingested = take(workspace, settings, [export])
    run, _ = pipeline.retrain(pipeline.Runner(), workspace, settings, ingested, False)

    assert run.table("records")["batch"].equals(fleet.export["batch"])
    assert "batch" in Card.load(run).columns
    listed = Champion(workspace.root).diagnose(thin.tail(3))
    assert listed["batch"].equals(fleet.export["batch"].tail(3))

    outlook = run.get(Assessed).outlook
    assert outlook.overall.failures == pytest.approx(thin.height, abs=1)
    assert outlook.hindsight
    (alert,) = (each for each in outlook.alerts if each.level == "batch")
    assert alert.family["batch"] == fleet.planted["batch"].item()
    meters = pl.read_csv(workspace.latest / alert.file, infer_schema=False)
    states = dict(meters["state"].value_counts().rows())
    assert states == {"failed": alert.failures, "in service": alert.in_service}
    assert (meters["within_warranty"] == "true").sum() == alert.within_warranty
    assert alert.fault_type is None
    assert "fails_too_often" in [each.code for each in attention(run)]
    report = (workspace.latest / "report.html").read_text(encoding="utf-8")
    assert f'href="{alert.file}"' in report
    assert 'id="stock"' in report
    assert pl.read_csv(workspace.latest / "forecast.csv").height == 12 * 5

    # Unattended, a bad edition is told of and changes nothing. Named, it is an error.
    register.write_text("nothing,useful\n1,2\n")
    assert open_run(workspace, settings, take(workspace, settings)) == run
    assert "register_refused" in [each.code for each in attention(run)]
    with pytest.raises(InputError, match="no column for operation_date"):
        take(workspace, settings, register=register)

    fleet.register.head(-10).write_csv(register)
    assert open_run(workspace, settings, take(workspace, settings)) != run
    assert "register_refused" not in [each.code for each in attention(run)]
