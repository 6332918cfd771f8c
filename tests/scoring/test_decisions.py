import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterdx.scoring import metrics
from meterdx.scoring.blend import Believed, Blend, Predictions, choose_members
from meterdx.scoring.current_mix import NEAREST_CHANGE, follow_mix, sudden_changes
from meterdx.scoring.decision import Rule
from meterdx.scoring.probability import softmax
from meterdx.settings import Diagnosis


def drawn(seed, rows=6000):
    """True probabilities of four uneven types, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    true = softmax(rng.normal(0, 1.2, (rows, 4)) + np.log([0.02, 0.05, 0.2, 0.73]))
    return true, (true.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)


def as_rows(types, **probabilities):
    evidence = {name: np.log(each) for name, each in probabilities.items()}
    return Predictions(evidence, types, np.zeros((len(types), 4)))


def rule_for(true, types, **settings):
    return Rule.fit(true, true, types, np.ones(len(types)), Diagnosis(**settings))


def test_calibration_undoes_the_shift_of_resampling_and_overconfidence():
    true, types = drawn(0)
    rows = as_rows(types, model=softmax(2 * np.log(true / true.mean(axis=0))))
    blend = Blend.fit({"model": Believed.fit(rows, "model", 3)}, rows, rows)
    assert blend.calibrations["model"].sharpness == pytest.approx(0.5, abs=0.05)
    assert np.abs(blend.probabilities(rows.evidence) - true).mean() < 0.01


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 1000), st.integers(0, 2), st.integers(500, 2000))
def test_the_current_mix_follows_a_surge_and_leaves_a_steady_fleet_alone(seed, surging, rows):
    true, types = drawn(seed)
    none = np.zeros_like(true)
    steady = softmax(np.log(true) + follow_mix(true, types, none))
    assert np.abs(steady.mean(axis=0) - true.mean(axis=0)).max() < 0.04
    types[-rows::3] = surging
    followed = softmax(np.log(true[-rows:]) + follow_mix(true, types, none))
    assert followed[:, surging].mean() == pytest.approx((types[-rows:] == surging).mean(), rel=0.2)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 1000), st.floats(-8, 3))
def test_the_rule_keeps_its_promise_whatever_the_past_knew_of_a_type(seed, then):
    true, types = drawn(seed, rows=1000)
    past = softmax(np.log(true) + np.array([then, 0, 0, 0]))
    rule = Rule.fit(true, past, types, np.ones(1000), Diagnosis())
    assert rule.accuracy_given_up(true) <= 0.01


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([0, 10, 120, 300]))
def test_one_burst_is_no_change_in_the_mix(seed, since):
    true, types = drawn(seed)
    types[len(types) - since - 22 : len(types) - since] = 0
    none = np.zeros_like(true)
    followed = softmax(np.log(true) + follow_mix(true, types, none))
    assert followed[:, 0].mean() < true[:, 0].mean() + 22 / NEAREST_CHANGE / 2
    assert not sudden_changes(types, none)


def test_objectives_trade_accuracy_for_macro_f1_on_new_rows():
    (true, types), (later, later_types) = drawn(1), drawn(2, 30_000)
    scores = {}
    for objective in ("accuracy", "balanced", "macro-f1"):
        said = rule_for(true, types, objective=objective).diagnose(later)
        matrix = metrics.confusion(later_types, said, 4)
        scores[objective] = metrics.accuracy(matrix), metrics.macro_f1(matrix)
    assert scores["accuracy"][0] - 0.02 < scores["balanced"][0] < scores["accuracy"][0]
    assert scores["balanced"][1] > scores["accuracy"][1] + 0.03
    assert scores["macro-f1"][1] >= scores["balanced"][1] - 0.003


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([0.85, 0.9, 0.97]))
def test_candidates_cover_new_rows_and_hold_the_diagnosis(seed, coverage):
    (true, types), (later, later_types) = drawn(seed), drawn(seed + 1)
    rule = rule_for(true, types, coverage=coverage)
    sets, rows = rule.candidates(later), np.arange(len(later))
    assert sets[rows, later_types].mean() == pytest.approx(coverage, abs=0.02)
    assert sets[rows, rule.diagnose(later)].all()
    assert sets[rows, later.argmax(axis=1)].all()


def test_too_few_validation_rows_make_every_type_a_candidate():
    true, types = drawn(3, rows=5)
    assert rule_for(true, types).candidates(true).all()


def test_a_costly_model_joins_the_blend_only_for_a_real_gain():
    true, types = drawn(4)
    blurred = softmax(np.log(true) + np.random.default_rng(0).normal(0, 0.8, true.shape))
    rows = as_rows(types)
    assert choose_members({"cheap": true, "costly": true}, rows, ["cheap"]) == ["cheap"]
    assert "costly" in choose_members({"cheap": blurred, "costly": true}, rows, ["cheap"])
