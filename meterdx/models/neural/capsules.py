"""The capsule network that both capsule models share, from a square image to the loss."""

import math

import keras
import tensorflow as tf

from meterdx.models.contract import FitRequest
from meterdx.models.neural.network import Network, Outcome, cross_entropy
from meterdx.models.neural.routing import length, route, squash
from meterdx.models.neural.winograd import KERNEL, convolve

CHANNELS = 56
PRIMARY_WIDTH = 8
CLASS_WIDTH = 16
# The paper's image. A smaller one would leave too few primary capsules.
MIN_SIDE = 8
DECODER_WIDTHS = (128, 256)
# Equation 13
PRESENT, ABSENT, ABSENT_WEIGHT = 0.9, 0.1, 0.5
RECONSTRUCTION_WEIGHT = 0.01
# The margin loss is flat below `ABSENT`, where a rare type's length nearly always lies. The tuned
# preset adds cross-entropy at this weight, so that those lengths still rank the rows.
CROSS_ENTROPY_WEIGHT = 0.5
# Lengths of 0.7 and 0.3 then differ by about 5 as logits.
SCORE_SCALE = 3


class PrimaryCapsules(keras.layers.Layer):  # type: ignore[misc]
    """(rows, side, side, 56) -> (positions, 8, 56, rows): a 3x3 convolution, squashed."""

    def __init__(self, stride: int) -> None:
        super().__init__(name="primary_capsules")
        self.stride = stride

    def build(self, shape: tuple[int, ...]) -> None:
        filters = PRIMARY_WIDTH * CHANNELS
        self.kernel = self.add_weight((KERNEL, KERNEL, shape[-1], filters), "lecun_normal")
        self.bias = self.add_weight((filters,), "zeros")

    def call(self, images: tf.Tensor) -> tf.Tensor:
        if self.stride == 1:
            maps = convolve(images, self.kernel.value)
        else:
            maps = tf.nn.conv2d(images, self.kernel, self.stride, "VALID")
            maps = tf.transpose(maps, (1, 2, 3, 0))
        maps += self.bias[:, None]  # (grid, grid, 8 * 56, rows)
        return squash(tf.reshape(maps, (maps.shape[0] ** 2, PRIMARY_WIDTH, CHANNELS, -1)))

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        grid = (shape[1] - KERNEL) // self.stride + 1
        return grid**2, PRIMARY_WIDTH, CHANNELS, shape[0]


class ClassCapsules(keras.layers.Layer):  # type: ignore[misc]
    """(positions, 8, 56, rows) -> (fault types, 16, rows), by dynamic routing."""

    def __init__(self, types: int) -> None:
        super().__init__(name="class_capsules")
        self.types = types

    def build(self, shape: tuple[int, ...]) -> None:
        inputs = math.prod(shape[:3])
        start = keras.initializers.RandomNormal(stddev=0.05)
        self.kernel = self.add_weight((self.types, CLASS_WIDTH, inputs), start)
        # Adam moves each weight by about its rate, and a class capsule sums thousands of them.
        # Unscaled, a few steps push one type's length to 1, where squash has almost no gradient.
        self.gain = self.types / math.sqrt(inputs / PRIMARY_WIDTH)

    def matrices(self) -> tf.Tensor:
        """Equation 1's W, as (fault types, 16, positions * 8 * 56)."""
        return self.gain * self.kernel

    def call(self, primary: tf.Tensor) -> tf.Tensor:
        return route(primary, self.matrices())[0]

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return self.types, CLASS_WIDTH, shape[-1]


def margin_loss(lengths: tf.Tensor, truth: tf.Tensor) -> tf.Tensor:
    """Equation 13. (rows, fault types) lengths and 0/1 truths -> (rows,)"""
    missing = truth * tf.square(tf.nn.relu(PRESENT - lengths))
    spurious = (1 - truth) * tf.square(tf.nn.relu(lengths - ABSENT))
    return tf.reduce_sum(missing + ABSENT_WEIGHT * spurious, axis=1)


def length_score(capsules: tf.Tensor) -> tf.Tensor:
    """(fault types, 16, rows) -> (rows, fault types): the log-odds of each capsule's length."""
    lengths = length(capsules)
    return SCORE_SCALE * tf.math.log((lengths + 1e-4) / (1 - lengths + 1e-4))


def make_decoder(features: int) -> keras.Model:
    """(rows, fault types * 16) -> (rows, features)"""
    hidden = [keras.layers.Dense(width, "relu") for width in DECODER_WIDTHS]
    return keras.Sequential([*hidden, keras.layers.Dense(features, "sigmoid")])


def capsule_network(
    request: FitRequest, features: keras.KerasTensor, pixels: keras.KerasTensor, stride: int = 1
) -> Network:
    """`pixels` (rows, side * side) is what the model's front makes of its input, `features`."""
    types, side = request.classes, math.isqrt(pixels.shape[1])
    image = keras.layers.Reshape((side, side, 1), name="image")(pixels)
    convolution = keras.layers.Conv2D(
        CHANNELS, KERNEL, activation="relu", kernel_initializer="he_normal", name="convolution"
    )
    maps = convolution(image)  # (rows, side - 2, side - 2, 56)
    capsules = ClassCapsules(types)(PrimaryCapsules(stride)(maps))  # (types, 16, rows)
    scores = keras.layers.Lambda(length_score, output_shape=lambda _: (None, types))(capsules)
    encoder = keras.Model(features, capsules)
    decoder = make_decoder(features.shape[1])
    decoder.build((None, types * CLASS_WIDTH))

    def objective(x: tf.Tensor, y: tf.Tensor) -> Outcome:
        capsules, truth = encoder(x), tf.one_hot(y, types)
        lengths = length(capsules)  # (rows, types)
        # The decoder sees the true type's capsule alone.
        shown = tf.transpose(capsules, (2, 0, 1)) * truth[:, :, None]  # (rows, types, 16)
        rebuilt = decoder(tf.reshape(shown, (-1, types * CLASS_WIDTH)))  # (rows, features)
        penalty = RECONSTRUCTION_WEIGHT * tf.reduce_sum(tf.square(rebuilt - x), axis=1)
        error = margin_loss(lengths, truth)
        if request.training.preset == "tuned":
            error += CROSS_ENTROPY_WEIGHT * cross_entropy(length_score(capsules), y)
        return Outcome(lengths, error, penalty)

    variables = encoder.trainable_variables + decoder.trainable_variables
    return Network(keras.Model(features, scores), objective, variables)
