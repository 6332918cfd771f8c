import lightgbm
import numpy as np
import pytest

from meterdx.models.contract import Examples, FitRequest
from meterdx.models.graph import write_graph
from meterdx.models.stored import StoredModel
from meterdx.models.trees import to_onnx
from meterdx.settings import Training


def test_the_stored_trees_score_as_lightgbm_does(tmp_path):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(900, 3)), rng.integers(0, 2, 900)]).astype(np.float32)
    y = (x[:, 0] > 0) + x[:, 3].astype(int)
    # The fourth type has no rows, so its trees are single leaves.
    parameters = {"objective": "multiclass", "num_class": 4, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(x[:600], y[:600]), 20)
    request = FitRequest(Examples(x, y, np.ones(900)), None, 4, 0, Training(), 0, 1, 60)
    write_graph(tmp_path, request, [to_onnx(booster, 4)], {})
    expected = booster.predict(x, raw_score=True)
    assert StoredModel(tmp_path).scores(x) == pytest.approx(expected, abs=1e-4)
