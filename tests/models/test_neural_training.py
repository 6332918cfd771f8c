from dataclasses import replace
from typing import get_args

import keras
import numpy as np
import pytest

from meterdx.models.contract import Examples, FitRequest
from meterdx.models.neural import capsnet, cnn, dbn_capsnet, dbn_mlp, mlp
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.export import export_onnx
from meterdx.models.neural.recipe import choose_recipe
from meterdx.models.stored import StoredModel
from meterdx.settings import Optimizer, Training
from meterdx.wording import words


def make_examples(rows, one_hot, numbers, seed):
    """The first column's side of 1/2 is the fault type. Type 2 has no rows."""
    x = np.random.default_rng(seed).random((rows, one_hot + numbers), np.float32)
    x[:, :one_hot] = x[:, :one_hot].round()
    return Examples(x, (x[:, 0] > 0.5).astype(np.int64), np.ones(rows, np.float32))


def make_request(rows=300, one_hot=10, numbers=3, **training):
    train, validation = (make_examples(n, one_hot, numbers, seed=n) for n in (rows, 100))
    return FitRequest(train, validation, 3, one_hot, Training(**training), 0, 1, time_limit=600)


def build(model, request):
    keras.utils.set_random_seed(0)
    return model.build(request, Clock(600, request.progress))


def scores(folder, request):
    return StoredModel(folder).scores(request.validation.x)


@pytest.mark.parametrize(
    ("model", "one_hot", "numbers"),
    [(dbn_mlp, 20, 3), (cnn, 0, 3), (dbn_capsnet, 0, 3), (capsnet, 70, 8), (capsnet, 190, 6)],
)
def test_onnx_agrees_with_keras(model, one_hot, numbers, tmp_path):
    request = make_request(40, one_hot, numbers)
    scorer = build(model, request).scorer
    export_onnx(scorer, tmp_path)
    for x in (request.train.x[:1], request.train.x[:7]):
        np.testing.assert_allclose(StoredModel(tmp_path).scores(x), scorer(x), atol=1e-4)


@pytest.mark.parametrize("width", [196, 520])
def test_a_wide_capsnet_is_bounded_and_sees_its_last_column(width):
    request = make_request(8, width - 3, 3)
    scorer = build(capsnet, request).scorer
    assert scorer.get_layer("primary_capsules").output.shape[0] <= capsnet.MAX_GRID**2
    changed = request.train.x.copy()
    changed[:, -1] = 1 - changed[:, -1]
    assert np.abs(scorer(changed) - scorer(request.train.x)).max() > 1e-4


def test_the_cnn_and_the_perceptrons_have_the_papers_layers():
    def kernels(model, **training):
        weights = build(model, make_request(20, 133, 3, **training)).variables
        return [tuple(weight.shape) for weight in weights if len(weight.shape) > 1]

    assert [(width, filters) for width, _, filters in kernels(cnn)[:-1]] == list(
        zip((12, 12, 12, 3, 3, 3), (12, 12, 48, 48, 64, 64), strict=True)
    )
    assert kernels(mlp) == [(136, 204), (204, 3)]
    assert kernels(dbn_mlp, dbn_layers=3) == [(136, 204), *[(204, 204)] * 3, (204, 3)]


@pytest.mark.parametrize(
    ("preset", "activation", "rbms"), [("paper", "sigmoid", {1, 2}), ("tuned", "relu", {1, 2, 3})]
)
def test_the_paper_preset_has_the_papers_activation_and_rbms(preset, activation, rbms):
    request = make_request(20, preset=preset)
    assert build(mlp, request).scorer.layers[-2].activation.__name__ == activation
    dbn = build(dbn_capsnet, request).scorer.get_layer("dbn")
    biases = [weight for weight in dbn.weights if weight.name == "bias"]
    assert {depth for depth, bias in enumerate(biases, 1) if np.any(bias)} == rbms


def test_the_rate_warms_up_and_only_kernels_decay():
    recipe = replace(cnn.TUNED, warmup=4, decay=0.1)
    optimizer, layer = recipe.make_optimizer(), keras.layers.Dense(1, None, True, "ones", "ones")
    layer.build((None, 1))
    rates = []
    for _ in range(6):
        rates.append(float(optimizer.learning_rate) / recipe.learning_rate)
        optimizer.apply([0 * weight for weight in layer.weights], layer.weights)
    assert rates == pytest.approx([0.25, 0.5, 0.75, 1, 1, 1])
    kernel, bias = (weight.numpy().item() for weight in layer.weights)
    assert (kernel, bias) == pytest.approx((np.prod(1 - 0.1 * np.array(rates)), 1))


@pytest.mark.parametrize(
    ("model", "published"), [(capsnet, (200, 0.01, 350)), (cnn, (200, 0.001, 500))]
)
def test_the_paper_preset_gives_the_published_settings(model, published):
    recipe = choose_recipe(make_request(preset="paper"), model.TUNED, model.PAPER)
    assert (recipe.batch_size, recipe.learning_rate, recipe.max_epochs) == published
    assert (recipe.optimizer, recipe.patience, recipe.averaging) == ("adam", None, 0)


@pytest.mark.parametrize("preset", ["tuned", "paper"])
def test_settings_override_the_preset(preset):
    wanted = {"batch_size": 50, "optimizer": "adamax", "learning_rate": 0.5, "max_epochs": 900}
    recipe = choose_recipe(make_request(preset=preset, **wanted), capsnet.TUNED, capsnet.PAPER)
    assert {name: getattr(recipe, name) for name in wanted} == wanted
    assert isinstance(recipe.make_optimizer(), keras.optimizers.Adamax)


def test_the_paper_perceptron_stops_when_its_loss_settles(tmp_path):
    fitted = mlp.fit(make_request(preset="paper"), tmp_path)
    moves = np.abs(np.diff(fitted.curves["loss"]))
    assert moves[-1] < 0.001 <= moves[:-1].min()
    assert fitted.chosen["epochs"] == len(fitted.curves["loss"])


@pytest.mark.parametrize("optimizer", get_args(Optimizer))
def test_every_optimizer_learns_at_its_default_rate(optimizer, tmp_path):
    fitted = mlp.fit(make_request(optimizer=optimizer, max_epochs=10), tmp_path)
    assert fitted.curves["validation_accuracy"][-1] > 0.95


def test_early_stopping_keeps_the_best_epoch_and_a_refit_repeats_it(tmp_path):
    request = make_request()
    flipped = np.random.default_rng(0).random(300) < 0.3
    request = replace(request, train=replace(request.train, y=request.train.y ^ flipped))
    fitted = mlp.fit(request, tmp_path)
    first, losses = scores(tmp_path, request), fitted.curves["validation_loss"]
    assert fitted.chosen["epochs"] == np.argmin(losses) + 1 < len(losses) < mlp.TUNED.max_epochs
    assert {len(curve) for curve in fitted.curves.values()} == {len(losses)}

    mlp.fit(replace(request, validation=None, chosen=fitted.chosen), tmp_path)
    np.testing.assert_array_equal(scores(tmp_path, request), first)


def test_the_time_limit_ends_training_with_a_usable_model_and_a_note(tmp_path):
    request = replace(make_request(), time_limit=1e-6)
    fitted = dbn_mlp.fit(request, tmp_path)
    assert 0 < fitted.chosen["epochs"] <= 1
    assert "time limit" in words(fitted.notes[0])
    assert np.isfinite(scores(tmp_path, request)).all()


def test_divergence_is_reported_and_leaves_finite_scores(tmp_path):
    request = make_request(optimizer="sgd", learning_rate=1e20)
    assert "diverged" in words(mlp.fit(request, tmp_path).notes[0])
    assert np.isfinite(scores(tmp_path, request)).all()


def test_weights_decide_between_rows_that_disagree(tmp_path):
    request = make_request(max_epochs=5)
    x, y = request.train.x, request.train.y
    weight = np.repeat(np.float32([0.1, 1.9]), len(y))
    train = Examples(np.vstack([x, x]), np.concatenate([y, 1 - y]), weight)
    mlp.fit(replace(request, train=train, validation=None), tmp_path)
    assert (scores(tmp_path, request).argmax(axis=1) != request.validation.y).mean() > 0.9
