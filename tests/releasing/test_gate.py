from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import meterdx
from meterdx.diagnosis.queue import Diagnosed
from meterdx.errors import InputError, MeterdxError
from meterdx.models import linear
from meterdx.releasing import by_hand
from meterdx.runs.releases import Decision, Releases
from meterdx.runs.results import RefitPlan, Reported
from meterdx.runs.run import CANDIDATE, list_runs
from meterdx.stages.pipeline import refresh_latest
from meterdx.wording import notice, words
from meterdx.workspace import Workspace
from tests import pipeline
from tests.fleet import day, easy_export, opened
from tests.pipeline import settings_with

FIRST = "00001"
BLIND = settings_with(columns={"categorical": ["manufacturer"]})


def champion(root):
    return meterdx.load(root).id[:5]


def spoil_refits(monkeypatch, spoil):
    fit = linear.fit
    monkeypatch.setattr(
        linear,
        "fit",
        lambda request, folder: (fit if request.validation else spoil(fit))(request, folder),
    )


def rotated(fit):
    def fit_rotated(request, folder):
        train = replace(request.train, y=(request.train.y + 1) % request.classes)
        return fit(replace(request, train=train), folder)

    return fit_rotated


def noting(note):
    return lambda fit: lambda request, folder: replace(fit(request, folder), notes=[note])


def test_an_ordinary_day_refreshes_the_champion_and_noise_does_not_change_its_kind(root):
    run = pipeline.released(root, day(1), settings_with("linear,trees,blend"))
    assert run.get(Decision).promoted
    assert (meterdx.load(root).kind, meterdx.load(root).card.records) == ("linear", 1040)


def test_windows_tune_the_first_champion_and_its_own_predictions_the_next(root):
    first = Releases.load(Workspace.open(root)).run()
    second = pipeline.released(root, day(1), settings_with())
    assert first.get(RefitPlan) == RefitPlan(["linear"], ["window-1", "window-2"], carried=False)
    assert second.get(RefitPlan).carried
    before, after = (run.table("candidate/out-of-time") for run in (first, second))
    assert after.height == before.height + 40
    assert np.array_equal(after["linear"][:-40], before["linear"])
    assert not pipeline.released(root, None, settings_with(seed=1)).get(RefitPlan).carried
    assert champion(root) == "00003"


def test_a_gain_beyond_noise_changes_the_kind(tmp_path):
    pipeline.released(tmp_path, easy_export(), settings_with("baseline"))
    run = pipeline.released(tmp_path, None, settings_with("linear"))
    assert words(run.get(Decision).reason) == "linear beat baseline beyond noise on validation."


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [(rotated, "fits them far worse"), (noting(notice("diverged", epoch=1)), "diverged")],
)
def test_a_broken_refit_is_never_released(root, tmp_path, monkeypatch, spoil, reason):
    spoil_refits(monkeypatch, spoil)
    assert reason in words(pipeline.released(root, day(1), settings_with()).get(Decision).reason)
    assert champion(root) == FIRST
    with pytest.raises(MeterdxError, match=reason):
        pipeline.released(tmp_path / "new", easy_export(), settings_with())


def test_a_refit_that_ran_out_of_time_needs_attention(root, monkeypatch):
    spoil_refits(monkeypatch, noting(notice("time-limit", seconds=9)))
    attention = pipeline.completed(root, day(1), settings_with()).get(Reported).attention
    assert any("time limit of 9 s" in words(each) for each in attention)


def test_a_champion_with_one_answer_needs_attention(tmp_path):
    types = np.where(np.random.default_rng(0).random(600) < 0.07, "rare", "common")
    export = easy_export().with_columns(fault_type=pl.Series(types))
    run = pipeline.completed(tmp_path, export, settings_with(diagnosis={"objective": "accuracy"}))
    assert notice("same-diagnosis", fault_type="common") in run.get(Reported).attention


def test_a_candidate_that_lost_its_columns_is_held_back(root):
    assert "finds far less" in words(pipeline.released(root, None, BLIND).get(Decision).reason)


def test_a_rollback_holds_until_a_run_is_promoted_by_hand(root):
    workspace = Workspace.open(root)
    with pytest.raises(InputError, match="no earlier champion"):
        by_hand.rollback(workspace)
    pipeline.released(root, day(1), settings_with())
    by_hand.rollback(workspace)
    assert "pinned" in words(pipeline.released(root, day(2), settings_with()).get(Decision).reason)
    assert champion(root) == FIRST
    by_hand.promote(workspace, "3")
    assert champion(root) == "00003"
    pipeline.released(root, day(3), settings_with())
    actions = [each.action for each in Releases.load(workspace).log]
    assert actions == ["promoted", "promoted", "rolled back", "held back", "promoted", "promoted"]


def test_latest_follows_a_rollback_at_once(root):
    workspace, waiting = Workspace.open(root), opened(day(2))
    run = pipeline.completed(root, pl.concat([day(1, 200), waiting]), settings_with())
    before = pl.read_csv(workspace.latest / "work-list.csv")["p_clock"]
    first = by_hand.rollback(workspace).run
    refresh_latest(workspace)
    after = pl.read_csv(workspace.latest / "work-list.csv")["p_clock"]
    assert after.to_list() == pytest.approx(meterdx.load(root).diagnose(waiting)["p_clock"])
    assert not after.equals(before)
    assert run.get(Diagnosed).champion == first
    assert first in (workspace.latest / "report.html").read_text("utf-8")


def test_a_model_that_does_not_load_is_never_switched_to(root):
    run = pipeline.released(root, None, BLIND)
    (run.folder / CANDIDATE / "linear" / "model.onnx").write_bytes(b"cut short")
    with pytest.raises(MeterdxError, match="does not load"):
        by_hand.promote(Workspace.open(root), run.id)
    assert champion(root) == FIRST


def test_retention_spares_the_champion_and_its_rollback_target(root):
    keep_one = {"operation": {"keep_runs": 1}}
    for number, settings in enumerate([settings_with()] * 2 + [BLIND] * 2, start=1):
        pipeline.completed(root, day(number), settings.changed(keep_one))
    assert [run.id[:5] for run in list_runs(Workspace.open(root))] == ["00002", "00003", "00005"]
    by_hand.rollback(Workspace.open(root))
    assert champion(root) == "00002"


def test_the_same_records_in_another_file_are_nothing_new_but_a_changed_setting_is(root):
    assert pipeline.prepared(root, easy_export(1000).reverse(), settings_with()).complete
    assert not pipeline.prepared(root, None, settings_with(seed=1)).complete
