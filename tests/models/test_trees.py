"""What `linear` and `trees` must do beyond the contract."""

from dataclasses import replace

import numpy as np
import pytest

from meterdx.models import linear, trees
from meterdx.models.contract import Examples, FitRequest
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
