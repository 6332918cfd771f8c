"""A run's own work list, on a simulated fleet with tickets and a slow laboratory."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import meterdx
from meterdx.diagnosis import worklist
from meterdx.diagnosis.queue import Diagnosed
from meterdx.diagnosis.stock import expected_counts
from meterdx.simulation.simulator import SLOW_LABORATORY, Fleet, simulate
from tests import pipeline


@pytest.fixture(scope="module")
def fleet():
    return simulate(4000, 0, Fleet(tickets=True, delays=SLOW_LABORATORY, open_share=0.002))


@pytest.fixture(scope="module")
def run(fleet, tmp_path_factory):
    settings = pipeline.settings_with(
        columns={"keep": ["address"]}, fault_types={"not_a_fault": ["clock"]}
    )
    return pipeline.completed(tmp_path_factory.mktemp("queue"), fleet.export, settings)


@pytest.fixture(scope="module")
def listed(run):
    text = pl.read_csv(run.folder / "work-list.csv", infer_schema=False)
    return text.with_columns(pl.col("^p_.*$").cast(pl.Float64))


def exported(fleet, listed):
    rows = fleet.export.unique("ticket_number", keep="first")
    return listed.select("ticket_number").join(rows, "ticket_number", maintain_order="left")


def test_tickets_kept_columns_and_values_are_as_exported(fleet, listed):
    shown = ["asset_number", "ticket_number", "address", "manufacturer", "batch"]
    assert listed.select(shown).equals(exported(fleet, listed).select(shown))


def test_time_open_corrects_the_expected_counts(fleet, run, listed):
    truth = fleet.truth.filter(
        fleet.export["ticket_number"].is_in(listed["ticket_number"].implode())
    )
    real = dict(truth["fault_type"].value_counts().rows())
    strangers = exported(fleet, listed).drop("ticket_number", "asset_number")
    unaware = meterdx.load(run.workspace.root).diagnose(strangers, reasons=False)
    with_time, without = (
        sum(abs(count - real.get(name, 0)) for name, count in expected_counts(table).items())
        for table in (listed, unaware)
    )
    assert run.get(Diagnosed).by_waiting
    assert with_time < without / 2
    changed = listed["diagnosis"] != unaware["diagnosis"]
    assert (
        listed["note"].str.contains(r"Still open after \d+ days").fill_null(False).equals(changed)
    )


@pytest.mark.parametrize("lacking", ["ticket_number", "asset_number"])
def test_an_open_fault_gets_the_runs_answer_when_it_is_asked_about(fleet, run, listed, lacking):
    asked = meterdx.load(run.workspace.root).diagnose(exported(fleet, listed).drop(lacking))
    assert np.allclose(asked.select("^p_.*$"), listed.select("^p_.*$"), atol=1e-6)
    assert asked["diagnosis"].equals(listed["diagnosis"])


def test_a_sound_meter_needs_no_stock(run, listed):
    queue = run.get(Diagnosed)
    assert "clock" not in queue.expected
    assert queue.no_fault == pytest.approx(listed["p_clock"].sum(), abs=0.1)
    assert sum(queue.expected.values()) + queue.no_fault == pytest.approx(queue.open, abs=0.5)


def test_types_that_were_merged_since_the_run_still_get_an_answer(fleet, run, listed, tmp_path):
    (tmp_path / "names.toml").write_text('fault_types.names.battery = "communication"')
    table = meterdx.load(run.workspace.root, tmp_path / "names.toml").diagnose(
        exported(fleet, listed)
    )
    assert "p_battery" not in table
    assert np.allclose(table.select("^p_.*$").sum_horizontal(), 1)


def test_a_list_is_the_same_in_parts_and_without_reasons(fleet, run, monkeypatch):
    champion, export = meterdx.load(run.workspace.root), fleet.export.tail(100)
    whole = champion.diagnose(export)
    monkeypatch.setattr(worklist, "ROWS_AT_ONCE", 33)
    assert_frame_equal(champion.diagnose(export), whole, abs_tol=1e-5)
    bare = whole.with_columns(reasons=pl.lit(None, pl.String))
    assert_frame_equal(champion.diagnose(export, reasons=False), bare, abs_tol=1e-5)
