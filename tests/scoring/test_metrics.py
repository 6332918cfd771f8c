import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from meterdx.scoring import metrics

TRUE = np.array([0, 0, 0, 1, 1, 2])
SAID = np.array([0, 0, 1, 1, 0, 0])


def test_the_confusion_matrix_and_its_scores_by_hand():
    matrix = metrics.confusion(TRUE, SAID, 3)
    assert matrix.tolist() == [[2, 1, 0], [1, 1, 0], [1, 0, 0]]
    precision, recall, f1 = metrics.per_type(matrix)
    assert precision == pytest.approx([2 / 4, 1 / 2, 0])
    assert recall == pytest.approx([2 / 3, 1 / 2, 0])
    assert f1 == pytest.approx([4 / 7, 1 / 2, 0])
    assert metrics.accuracy(matrix) == pytest.approx(3 / 6)
    assert metrics.macro_f1(matrix) == pytest.approx((4 / 7 + 1 / 2) / 3)


def test_log_loss_by_hand():
    losses = metrics.losses(np.array([[0.5, 0.5], [0.75, 0.25]]), np.array([0, 1]))
    assert losses.mean() == pytest.approx((math.log(2) + math.log(4)) / 2)


def test_calibration_error_by_hand():
    probabilities = np.array([[0.95, 0.05]] * 2 + [[0.35, 0.65]] * 2)
    error = metrics.calibration_error(probabilities, np.array([0, 0, 0, 1]))
    assert error == pytest.approx((0.05 + 0.15) / 2)


def test_coverage_by_hand():
    sets = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0]], bool)
    found = metrics.coverage(sets, np.array([1, 1, 0]))
    assert (found.covered, found.size) == pytest.approx((2 / 3, 4 / 3))
    assert found.covered_by_type == [1, 0.5, None]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=30))
@pytest.mark.filterwarnings("ignore")
def test_macro_f1_agrees_with_scikit_learn_when_types_are_absent(pairs):
    true, said = np.array(pairs).T
    expected = reference.f1_score(true, said, average="macro")
    assert metrics.macro_f1(metrics.confusion(true, said, 6)) == pytest.approx(expected)


def test_a_gain_from_one_burst_is_not_beyond_noise():
    gains = np.zeros(2000)
    gains[:100] = 1
    assert not metrics.beyond_noise(gains)
    assert metrics.beyond_noise(np.random.default_rng(0).permutation(gains))
