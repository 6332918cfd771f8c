"""The capsule network as it is usually written: every vote is formed, from tiled copies.

It is the benchmark's baseline and the tests' reference, and shares no capsule code with meterdx.
"""

import keras
import numpy as np
import tensorflow as tf
from keras import ops


def squash(vectors: tf.Tensor) -> tf.Tensor:
    square = ops.sum(ops.square(vectors), axis=-1, keepdims=True)
    return square / (1 + square) * vectors / ops.sqrt(square + 1e-12)


def route(
    primary: tf.Tensor, weights: tf.Tensor, *, lean: bool = False
) -> tuple[tf.Tensor, tf.Tensor]:
    """Class capsules (rows, types, 16) and couplings (rows, types, capsules).

    `primary` is (rows, capsules, 8) and `weights` is (types, capsules, 16, 8).

    `lean` takes the two easy savings: votes by einsum, and no gradient through the couplings.
    """
    if lean:
        votes = ops.einsum("tcoi,rci->rtco", weights, primary)
    else:
        inputs = ops.tile(primary[:, None, :, :, None], (1, weights.shape[0], 1, 1, 1))
        votes = ops.matmul(weights, inputs)[..., 0]  # (rows, types, capsules, 16)
    logits = ops.zeros_like(votes[..., 0])  # (rows, types, capsules)
    for rounds_left in (2, 1, 0):
        couplings = ops.softmax(logits, axis=1)
        if lean:
            couplings = ops.stop_gradient(couplings)
        outputs = squash(ops.sum(couplings[..., None] * votes, axis=2))  # (rows, types, 16)
        if rounds_left:
            logits += ops.sum(votes * outputs[:, :, None], axis=-1)
    return outputs, couplings


class TiledCapsNet(keras.Model):  # type: ignore[misc]
    """Takes over the front of a meterdx capsule model, and starts from its capsule weights."""

    def __init__(self, scorer: keras.Model, *, lean: bool = False) -> None:
        super().__init__()
        primary, classes = scorer.get_layer("primary_capsules"), scorer.get_layer("class_capsules")
        self.types, self.lean = classes.types, lean
        self.front = keras.Model(scorer.input, primary.input)  # -> (rows, side, side, 56)
        self.primary = keras.layers.Conv2D(8 * 56, 3, primary.stride)
        self.primary.build(primary.input.shape)
        self.primary.set_weights(primary.get_weights())
        # (types, 16, positions, 8, 56) -> (types, positions * 56, 16, 8)
        matrices = np.reshape(classes.matrices(), (self.types, 16, -1, 8, 56))
        matrices = matrices.transpose(0, 2, 4, 1, 3).reshape(self.types, -1, 16, 8)
        self.matrices = self.add_weight(matrices.shape, "zeros")
        self.matrices.assign(matrices)
        self.decoder = keras.Sequential(
            [
                keras.Input((self.types * 16,)),
                keras.layers.Dense(128, "relu"),
                keras.layers.Dense(256, "relu"),
                keras.layers.Dense(scorer.input_shape[1], "sigmoid"),
            ]
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        """(rows, features) -> (rows, types, 16)"""
        maps = self.primary(self.front(x))  # (rows, grid, grid, 8 * 56)
        positions = maps.shape[1] * maps.shape[2]
        maps = ops.swapaxes(ops.reshape(maps, (-1, positions, 8, 56)), 2, 3)
        primary = squash(ops.reshape(maps, (-1, positions * 56, 8)))  # (rows, capsules, 8)
        return route(primary, self.matrices, lean=self.lean)[0]

    def row_losses(self, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        capsules, truth = self(x), ops.one_hot(y, self.types)
        lengths = ops.sqrt(ops.sum(ops.square(capsules), axis=-1) + 1e-12)  # (rows, types)
        margins = truth * ops.relu(0.9 - lengths) ** 2
        margins += 0.5 * (1 - truth) * ops.relu(lengths - 0.1) ** 2
        rebuilt = self.decoder(ops.reshape(capsules * truth[..., None], (-1, self.types * 16)))
        return ops.sum(margins, axis=1) + 0.01 * ops.sum(ops.square(rebuilt - x), axis=1)
