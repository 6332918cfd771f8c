"""What `linear` and `trees` must do beyond the contract."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest

from meterdx.models import linear, trees
from meterdx.models.contract import CONTRIBUTIONS, Examples, FitRequest
from meterdx.models.forest import Forest
from meterdx.models.graph import write_graph
from meterdx.models.stored import StoredModel
from meterdx.scoring.probability import softmax
from meterdx.settings import Training


def request_for(train, classes=2, **changes):
    request = FitRequest(train, train, classes, 0, Training(), 0, 1, 60, levels=(2,))
    return replace(request, **changes)


@pytest.mark.parametrize("model", [linear, trees])
def test_a_type_that_is_slow_to_be_confirmed_is_not_learned_as_rare(model, tmp_path):
    rng = np.random.default_rng(0)
    newest, y = rng.integers(0, 2, (2, 6000))
    chance = np.where(newest[:, None], [1, 0.2], 1)
    seen = rng.random(6000) < chance[np.arange(6000), y]
    x = np.column_stack([newest, rng.random(6000)]).astype(np.float32)[seen]
    train = Examples(x, y[seen], np.ones(len(x), "f4"), np.log(chance[seen], dtype="f4"))
    model.fit(request_for(train), tmp_path)
    said = softmax(StoredModel(tmp_path).scores(x))[:, 1]
    assert [said[x[:, 0] == each].mean() for each in (0, 1)] == pytest.approx([0.5, 0.5], abs=0.04)


def test_a_start_from_fewer_rows_ends_at_the_same_model(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(0, 2, 4000), rng.normal(size=4000)]).astype("f4")
    # The rows that are kept for the start know neither the third level nor the third type.
    x[1::8, 0] = 2
    y = np.where(x[:, 0] == 2, 2, rng.random(4000) < 1 / (1 + np.exp(-x.sum(axis=1))))
    train = Examples(x, y, np.ones(4000, "f4"), rng.normal(0, 0.3, (4000, 3)).astype("f4"))
    monkeypatch.setattr(linear, "TOLERANCE", 1e-7)
    said = []
    for rows in (10_000, 400):
        monkeypatch.setattr(linear, "THIN_FROM", rows)
        linear.fit(request_for(train, 3, levels=(3,), validation=None), tmp_path)
        said.append(softmax(StoredModel(tmp_path).scores(x)))
    assert said[1] == pytest.approx(said[0], abs=0.005)


def examples(rows=900):
    """A level and a number give the type together. Another number is noise."""
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(0, 2, rows), rng.normal(size=(rows, 2))]).astype("f4")
    return Examples(x, (x[:, 1] > 0) + x[:, 0].astype(int), np.ones(rows, "f4"))


def test_the_stored_trees_score_as_lightgbm_does(tmp_path):
    train = examples()
    # The fourth type has no rows, so its trees are single leaves.
    parameters = {"objective": "multiclass", "num_class": 4, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(train.x[:600], train.y[:600]), 20)
    forest = Forest.read(booster.model_to_string(), 4)
    write_graph(tmp_path, request_for(train, 4), [forest.scores("scores")], {})
    expected = booster.predict(train.x, raw_score=True)
    assert StoredModel(tmp_path).scores(train.x) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("model", [linear, trees])
def test_contributions_add_up_to_the_scores_and_go_to_the_right_attributes(model, tmp_path):
    train = examples()
    model.fit(request_for(train, 3, sources=np.eye(3, dtype="f4")), tmp_path)
    scores = StoredModel(tmp_path).scores(train.x)
    added = StoredModel(tmp_path / CONTRIBUTIONS).scores(train.x).reshape(-1, 4, 3)
    assert added.sum(axis=1) == pytest.approx(scores, abs=1e-4)
    assert np.abs(added[:, :3].mean(axis=0)).max() < 1e-3
    level, number, noise = np.abs(added[:, :3]).mean(axis=(0, 2))
    assert noise < min(level, number) / 5


@pytest.mark.parametrize("model", [linear, trees])
def test_features_that_never_vary_give_the_shares_and_no_contribution(model, tmp_path):
    train = Examples(np.zeros((100, 2), "f4"), np.arange(100) // 75, np.ones(100, "f4"))
    model.fit(request_for(train, sources=np.eye(2, dtype="f4")), tmp_path)
    assert softmax(StoredModel(tmp_path).scores(train.x))[0] == pytest.approx(
        [0.75, 0.25], abs=0.01
    )
    assert np.abs(StoredModel(tmp_path / CONTRIBUTIONS).scores(train.x)[:, :4]).max() < 1e-6


def test_a_refit_on_more_rows_grows_the_trees_that_its_rounds_were_chosen_for(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(trees, "DEEPER_FROM", 1000)
    chosen = trees.fit(request_for(examples(), 3), tmp_path).chosen
    refit = request_for(examples(1400), 3, validation=None, chosen=chosen | {"rounds": 5})
    assert trees.fit(refit, tmp_path).chosen == chosen | {"rounds": 6}


def test_misleading_validation_rows_do_not_stop_the_trees_at_once(tmp_path):
    train = examples()
    request = request_for(train, 3, validation=replace(train, y=2 - train.y))
    assert trees.fit(request, tmp_path).chosen["rounds"] == trees.MIN_ROUNDS


def test_the_ridge_gives_way_where_numbers_tell_and_a_refit_keeps_it(tmp_path):
    clear = examples(300)
    noise = replace(clear, y=np.random.default_rng(1).permutation(clear.y))
    chosen = linear.fit(request_for(clear, 3), tmp_path).chosen
    assert chosen["number_ridge"] < linear.RIDGES["number_ridge"] / 10
    misled = linear.fit(request_for(clear, 3, validation=noise), tmp_path).chosen
    assert misled == linear.RIDGES
    refit = request_for(noise, 3, validation=None)
    assert linear.fit(replace(refit, chosen=chosen), tmp_path).chosen == chosen
    assert linear.fit(refit, tmp_path).chosen == linear.RIDGES


def test_a_large_history_gets_half_the_trees_and_only_if_its_trial_did(tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "MAX_TREES", 180)
    monkeypatch.setattr(trees, "MIN_ROUNDS", 60)
    small = trees.fit(request_for(examples(), 3), tmp_path).chosen
    monkeypatch.setattr(trees, "LONGER_STEPS_FROM", 900)
    large = trees.fit(request_for(examples(), 3), tmp_path).chosen
    assert (small["rounds"], large["rounds"]) == (60, 30)
    refit = request_for(examples(), 3, validation=None, chosen=small)
    assert trees.fit(refit, tmp_path).chosen == small
