import numpy as np
import pytest
from scipy.special import expit

from meterdx.models.neural.clock import Clock
from meterdx.models.neural.dbn import OUTPUT_SPREAD, pretrain_dbn
from meterdx.models.neural.rbm import Rbm

FAMILIES, ATTRIBUTES, LEVELS = 8, 7, 19


@pytest.fixture(scope="module")
def meters():
    """Sparse one-hot rows, in which each family of meters mostly has its own levels."""
    random = np.random.default_rng(0)
    family = random.integers(FAMILIES, size=2000)
    usual = random.integers(LEVELS, size=(FAMILIES, ATTRIBUTES))[family]
    levels = np.where(
        random.random(usual.shape) < 0.8, usual, random.integers(LEVELS, size=usual.shape)
    )
    return np.eye(LEVELS, dtype=np.float32)[levels].reshape(len(family), -1), family


def test_reconstruction_error_falls(meters):
    x, _ = meters
    rbm = Rbm(x, 100, np.random.default_rng(0))
    first, second, _, last = (rbm.learn(steps) for steps in (5, 45, 100, 50))
    assert first > second > last
    # Answering with each column's mean would leave this error.
    assert last < 0.7 * x.var(axis=0).sum()


def test_pretraining_makes_the_features_vary(meters):
    x, _ = meters
    rbm = Rbm(x, 100, np.random.default_rng(0))
    before = rbm.features(x).std(axis=0).mean()
    rbm.learn(200)
    assert rbm.features(x).std(axis=0).mean() > max(0.1, 2 * before)


def test_the_top_of_a_stack_still_varies_and_tells_families_apart(meters):
    x, family = meters
    dbn = pretrain_dbn(x, (100, 80, 61), seed=0, clock=Clock(600, lambda _: None))
    top = x
    for shift, dense in zip(dbn.layers[1:-1:2], dbn.layers[2::2], strict=True):
        weights, bias = dense.get_weights()
        top = expit((top + shift.offset) @ weights + bias)
    assert top.std(axis=0).mean() > 0.1

    features = np.asarray(dbn(x))
    assert np.sqrt(features.var(axis=0).mean()) == pytest.approx(OUTPUT_SPREAD, rel=1e-3)
    centres = np.stack([features[family == each].mean(axis=0) for each in range(FAMILIES)])
    nearest = np.square(features[:, None] - centres).sum(axis=2).argmin(axis=1)
    assert (nearest == family).mean() > 0.9
