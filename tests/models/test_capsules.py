import keras
import numpy as np
import pytest
import tensorflow as tf

from benchmarks import tiled_capsules
from benchmarks.capsules import random_request
from meterdx.models.neural import capsnet, dbn_capsnet
from meterdx.models.neural.capsules import length_score, margin_loss
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.routing import length, route, squash
from meterdx.models.neural.winograd import convolve

ROWS, POSITIONS, CHANNELS, TYPES = 5, 4, 7, 3


def normal(*shape):
    return tf.constant(np.random.default_rng(sum(shape)).normal(size=shape), tf.float32)


@pytest.fixture
def primary():
    return squash(normal(POSITIONS, 8, CHANNELS, ROWS))


@pytest.fixture
def weights():
    return 0.3 * normal(TYPES, 16, POSITIONS * 8 * CHANNELS)


def reference_route(primary, weights, **options):
    """The tiled routing, taking and giving the fast one's axes."""
    primary = tf.reshape(tf.transpose(primary, (3, 0, 2, 1)), (ROWS, -1, 8))
    weights = tf.transpose(tf.reshape(weights, (TYPES, 16, -1, 8, CHANNELS)), (0, 2, 4, 1, 3))
    capsules, couplings = tiled_capsules.route(
        primary, tf.reshape(weights, (TYPES, -1, 16, 8)), **options
    )
    couplings = tf.reshape(tf.transpose(couplings, (1, 2, 0)), (TYPES, -1, 1, CHANNELS, ROWS))
    return tf.transpose(capsules, (1, 2, 0)), couplings


def gradients(function, *inputs):
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        output = function(*inputs)
        loss = tf.reduce_sum(output * normal(*output.shape))
    return tape.gradient(loss, inputs)


@pytest.fixture(scope="module")
def paper_request():
    return random_request(batch=8, threads=1)


@pytest.fixture(scope="module")
def network(paper_request):
    keras.utils.set_random_seed(0)
    return dbn_capsnet.build(paper_request, Clock(600, paper_request.progress))


def test_fast_routing_equals_the_reference(primary, weights):
    pairs = zip(route(primary, weights), reference_route(primary, weights), strict=True)
    for fast, reference in pairs:
        np.testing.assert_allclose(fast, reference, atol=1e-5, rtol=0)


def test_gradients_equal_the_references_with_constant_couplings(primary, weights):
    fast = gradients(lambda *given: route(*given)[0], primary, weights)
    slow = gradients(lambda *given: reference_route(*given, lean=True)[0], primary, weights)
    for ours, reference in zip(fast, slow, strict=True):
        np.testing.assert_allclose(ours, reference, atol=1e-5, rtol=0)


@pytest.mark.parametrize("scale", [1, 1000])
def test_couplings_sum_to_one_over_the_class_capsules(primary, weights, scale):
    couplings = route(primary, scale * weights)[1].numpy()
    np.testing.assert_allclose(couplings.sum(axis=0), 1, atol=1e-6)
    assert couplings.std() > 0.05


def test_gradients_are_finite_at_zero(primary, weights):
    def losses(maps, weights):
        capsules = route(squash(maps), weights)[0]
        truth = tf.one_hot([0] * ROWS, TYPES)
        return margin_loss(length(capsules), truth)[:, None] + length_score(capsules)

    for gradient in gradients(losses, 0 * primary, 0 * weights):
        assert np.isfinite(gradient).all()


def test_squash_keeps_the_direction_and_bounds_the_length():
    np.testing.assert_allclose(squash(tf.constant([[3.0, 4.0]])), [[15 / 26, 20 / 26]], rtol=1e-6)


def test_margin_loss_agrees_with_a_worked_example():
    lengths = tf.constant([[0.6, 0.5, 0.05], [0.1, 0.0, 0.95]])
    truth = tf.constant([[1.0, 0, 0], [0, 0, 1]])
    # (0.9 - 0.6)^2 + 0.5 * (0.5 - 0.1)^2, and a row within both margins
    np.testing.assert_allclose(margin_loss(lengths, truth), [0.09 + 0.08, 0], atol=1e-7)


@pytest.mark.parametrize("side", [6, 7, 10, 11])
def test_winograd_equals_the_sliding_convolution(side):
    images, kernel = normal(2, side, side, 5), 0.1 * normal(3, 3, 5, 4)
    sliding = tf.transpose(tf.nn.conv2d(images, kernel, 1, "VALID"), (1, 2, 3, 0))
    np.testing.assert_allclose(convolve(images, kernel), sliding, atol=1e-5, rtol=0)


def test_the_whole_network_and_its_loss_equal_the_reference(paper_request, network):
    x, y = paper_request.train.x, paper_request.train.y
    reference = tiled_capsules.TiledCapsNet(network.scorer)
    reference.decoder.set_weights(network.variables[-len(reference.decoder.weights) :])
    lengths, error, penalty = network.objective(x, y)
    np.testing.assert_allclose(lengths, np.linalg.norm(reference(x), axis=-1), atol=1e-5, rtol=0)
    np.testing.assert_allclose(error + penalty, reference.row_losses(x, y), atol=1e-5, rtol=0)


def test_layer_shapes_at_136_inputs_are_the_papers(network):
    layer = network.scorer.get_layer
    kernels = [w.shape for w in layer("dbn").trainable_weights if len(w.shape) == 2]
    assert network.scorer.input_shape == (None, 136)
    assert kernels == [(133, 100), (100, 80), (80, 61)]
    assert layer("image").input.shape == (None, 64)
    assert layer("image").output.shape == (None, 8, 8, 1)
    assert layer("convolution").output.shape == (None, 6, 6, 56)
    primary = layer("primary_capsules")(tf.ones((2, 6, 6, 56)))
    assert primary.shape == (4 * 4, 8, 56, 2)
    assert layer("class_capsules")(primary).shape == (6, 16, 2)
    assert network.scorer.output_shape == (None, 6)


def test_plain_capsnet_pads_to_the_next_square(paper_request):
    layer = capsnet.build(paper_request, Clock(600, paper_request.progress)).scorer.get_layer
    assert layer("image").output.shape == (None, 12, 12, 1)
    assert layer("primary_capsules").output.shape == (8 * 8, 8, 56, None)
