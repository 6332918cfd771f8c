from datetime import date, timedelta

import polars as pl
import pytest

from meterdx.errors import InputError
from meterdx.stages.pipeline import Runner
from meterdx.studies import backtest, backtest_results
from meterdx.workspace import Workspace
from tests import pipeline
from tests.fleet import easy_export, shifted

SETTINGS = pipeline.settings_with()
# Four faults a day from the new year make this the day of row 600.
START = date(2024, 5, 30)


def planned(folder, export, steps=2, start=START):
    folder.mkdir(exist_ok=True)
    export.write_csv(folder / "export.csv")
    workspace = Workspace.create(folder)
    return backtest.plan(workspace, [folder / "export.csv"], SETTINGS, start, steps, None)


def replayed(plan, runner=None):
    for period in plan.periods:
        backtest.replay(plan, period, runner or Runner())
    return backtest_results.summarise(plan)


def test_every_later_fault_is_scored_once_and_a_second_call_trains_nothing(tmp_path):
    export = easy_export(800).drop("asset_number")
    export[790, "fault_type"] = "never met"
    summary = replayed(plan := planned(tmp_path, export))
    assert [period["rows"] for period in summary["periods"]] == [100, 100]
    assert (summary["rows"], summary["unlearned"]) == (200, 1)
    assert summary["accuracy"] > 0.88 > 0.6 > summary["baseline_accuracy"]
    assert summary["log_loss"] < summary["baseline_log_loss"] / 2
    assert "Period by period" in (plan.folder / "report.html").read_text("utf-8")
    assert replayed(planned(tmp_path, export), runner=object()) == summary
    assert not (tmp_path / "history").exists()


def test_labels_that_were_not_confirmed_yet_change_no_diagnosis(tmp_path):
    late = pl.int_range(pl.len()) >= 400
    confirmed = pl.col("fault_date") + pl.when(late).then(timedelta(days=90)).otherwise(timedelta())
    export = easy_export(700).with_columns(confirmed_date=confirmed)
    said = []
    for name, newest in (("a", export[400:]), ("b", shifted(export[400:]))):
        replayed(plan := planned(tmp_path / name, pl.concat([export[:400], newest]), steps=1))
        said.append(pl.read_parquet(plan.said(plan.periods[0]))["diagnosis"])
    assert said[0].equals(said[1])


def test_the_history_is_replayed_through_the_audit_and_stays_as_it_is(tmp_path):
    export = easy_export(900)
    export = pl.concat([export[:600], shifted(export[600:700]), export[700:]])
    workspace, _ = pipeline.taken(tmp_path, export, SETTINGS)
    ledger = (workspace.history / "ledger.json").read_bytes()
    summary = replayed(backtest.plan(workspace, [], SETTINGS, START, 3, None))
    assert [period["set_aside"] for period in summary["periods"]] == [0, 1, 1]
    assert summary["periods"][1]["accuracy"] > 0.85
    assert (workspace.history / "ledger.json").read_bytes() == ledger
    assert not workspace.releases.exists()


@pytest.mark.parametrize("start", [date(2020, 1, 1), date(2026, 1, 1)])
def test_a_date_outside_the_records_is_refused(tmp_path, start):
    with pytest.raises(InputError, match="run from 2024-01-01 to"):
        planned(tmp_path, easy_export(), start=start)
