import polars as pl
import pytest

import meterdx
from meterdx.reporting.attention import attention
from meterdx.runs.results import Monitored
from tests import pipeline
from tests.fleet import TYPES, easy_export, opened, shuffled


@pytest.mark.parametrize("wrong", [False, True])
def test_what_was_said_is_scored_when_the_fault_is_confirmed(tmp_path, wrong):
    root, settings = tmp_path / "workspace", pipeline.settings_with()
    export = easy_export(900, noise=0.3)
    first = pipeline.completed(root, pl.concat([export[:800], opened(export[800:880])]), settings)
    # By hand too: 20 faults that are open, and 30 whose answer the champion has learned.
    opened(pl.concat([export[880:], export[:30]])).write_csv(tmp_path / "by-hand.csv")
    meterdx.load(root).write_work_list(tmp_path / "by-hand.csv", tmp_path / "out.csv")
    said = pl.concat(
        pl.read_csv(file)["diagnosis"]
        for file in (first.folder / "work-list.csv", tmp_path / "out.csv")
    )[:100]

    truth = shuffled(export[800:]) if wrong else export[800:]
    run = pipeline.completed(root, truth, settings)
    record = run.get(Monitored).found["track_record"]
    assert record["confirmed"] == sum(week["confirmed"] for week in record["weeks"]) == 100
    assert record["accuracy"] == pytest.approx((said == truth["fault_type"]).mean())
    assert any("were right, where" in line for line in attention(run)) == wrong
    assert {*said} == {*TYPES}
