from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from meterdx.models import svm
from meterdx.models.contract import Examples, FitRequest
from meterdx.models.stored import StoredModel
from meterdx.settings import Training
from meterdx.wording import words


def make_request(counts, **training):
    random = np.random.default_rng(0)
    y = np.repeat(np.arange(len(counts)), counts)
    x = random.random((len(counts), 6))[y] + random.normal(0, 0.15, (len(y), 6))
    train = Examples(x.clip(0, 1).astype(np.float32), y, np.ones(len(y), np.float32))
    return FitRequest(train, None, len(counts), 0, Training(**training), 0, 1, time_limit=600)


@pytest.mark.parametrize("counts", [(60, 30), (80, 20, 40, 30), (50, 0, 40, 30), (0, 30, 0, 40)])
def test_onnx_gives_scikit_learns_mean_margins(counts, tmp_path):
    request = make_request(counts)
    x, known = request.train.x, np.flatnonzero(counts)
    svm.fit(request, tmp_path)
    scores = StoredModel(tmp_path).scores(x)

    machine = svm.train_machine(request, len(x)).set_params(decision_function_shape="ovo")
    margins = machine.decision_function(x)
    margins = -margins[:, None] if len(known) == 2 else margins
    expected = np.zeros_like(scores)
    for margin, (first, second) in zip(margins.T, combinations(known, 2), strict=True):
        expected[:, first] += margin / (len(known) - 1)
        expected[:, second] -= margin / (len(known) - 1)
    np.testing.assert_allclose(scores[:, known], expected[:, known], atol=1e-4)
    assert (scores.argmax(axis=1) == request.train.y).mean() > 0.9
    assert set(scores.argmax(axis=1)) == set(known)


def test_a_long_history_is_thinned_and_the_note_says_so(tmp_path, monkeypatch):
    monkeypatch.setitem(svm.MAX_ROWS, "tuned", 300)
    request = make_request((5000, 900, 40))
    request = replace(request, train=replace(request.train, x=request.train.x % 0.01))
    assert "300 of 5,940 rows" in words(svm.fit(request, tmp_path).notes[0])
    # Even where every row would be a support vector: 6 features, a norm and 3 coefficients each
    assert (tmp_path / "model.onnx").stat().st_size < 300 * 10 * 4 + 1000


def test_the_time_limit_keeps_the_trial_machine(tmp_path):
    request = replace(make_request((2000, 1000)), time_limit=1e-6)
    assert "allowed 2,000 rows" in words(svm.fit(request, tmp_path).notes[0])
    assert StoredModel(tmp_path).scores(request.train.x).shape == (3000, 2)


def test_weights_decide_between_rows_that_disagree(tmp_path):
    request = make_request((50, 50))
    x, y = request.train.x, request.train.y
    weight = np.repeat(np.float32([0.1, 1.9]), 100)
    train = Examples(np.vstack([x, x]), np.concatenate([y, 1 - y]), weight)
    svm.fit(replace(request, train=train), tmp_path)
    assert (StoredModel(tmp_path).scores(x).argmax(axis=1) == 1 - y).mean() > 0.9


def test_the_paper_preset_is_the_published_machine():
    machine = svm.train_machine(make_request((30, 30), preset="paper"), 60)
    assert (machine.kernel, machine.C, machine.gamma, machine.max_iter) == ("rbf", 0.1, 0.1, 1000)
