import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterdx.scoring import metrics
from meterdx.scoring.blend import fit_blend
from meterdx.scoring.calibration import Calibration, Mixes
from meterdx.scoring.decision import Rule
from meterdx.scoring.probability import softmax
from meterdx.settings import Diagnosis


def drawn(seed, rows=6000):
    """True probabilities of four uneven types, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    true = softmax(rng.normal(0, 1.2, (rows, 4)) + np.log([0.02, 0.05, 0.2, 0.73]))
    return true, (true.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)


def test_calibration_undoes_the_shift_of_resampling_and_overconfidence():
    true, types = drawn(0)
    real, taught = true.mean(axis=0), np.full(4, 0.25)
    scores = 2 * np.log(true / real) + np.log(taught)
    mixes = Mixes(taught.tolist(), real.tolist(), real.tolist(), [True] * 4)
    calibration = Calibration.fit(scores, types, mixes, with_bias=False)
    assert calibration.sharpness == pytest.approx(0.5, abs=0.05)
    assert np.abs(calibration.apply(scores, mixes) - true).mean() < 0.01


def test_objectives_trade_accuracy_for_macro_f1_on_new_rows():
    (true, types), (later, later_types) = drawn(1), drawn(2, 30_000)
    scores = {}
    for objective in ("accuracy", "balanced", "macro-f1"):
        said = Rule.fit(true, types, Diagnosis(objective=objective)).diagnose(later)
        matrix = metrics.confusion(later_types, said, 4)
        scores[objective] = metrics.accuracy(matrix), metrics.macro_f1(matrix)
    assert scores["accuracy"][0] - 0.02 < scores["balanced"][0] < scores["accuracy"][0]
    assert scores["balanced"][1] > scores["accuracy"][1] + 0.03
    assert scores["macro-f1"][1] >= scores["balanced"][1] - 0.003


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([0.85, 0.9, 0.97]))
def test_candidates_cover_new_rows_and_hold_the_diagnosis(seed, coverage):
    (true, types), (later, later_types) = drawn(seed), drawn(seed + 1)
    rule = Rule.fit(true, types, Diagnosis(coverage=coverage))
    sets, rows = rule.candidates(later), np.arange(len(later))
    assert sets[rows, later_types].mean() == pytest.approx(coverage, abs=0.02)
    assert sets[rows, rule.diagnose(later)].all()
    assert sets[rows, later.argmax(axis=1)].all()


def test_too_few_validation_rows_make_every_type_a_candidate():
    true, types = drawn(3, rows=5)
    assert Rule.fit(true, types, Diagnosis()).candidates(true).all()


def test_a_costly_model_joins_the_blend_only_for_a_real_gain():
    true, types = drawn(4)
    blurred = softmax(np.log(true) + np.random.default_rng(0).normal(0, 0.8, true.shape))
    assert fit_blend({"cheap": true, "costly": true}, types, ["cheap"]) == {"cheap": 1}
    assert fit_blend({"cheap": blurred, "costly": true}, types, ["cheap"])["costly"] > 0.7
