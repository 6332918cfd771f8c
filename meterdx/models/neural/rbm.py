"""A restricted Boltzmann machine, trained by one-step contrastive divergence (CD-1).

Units are measured from their mean, so the layer that it becomes in fine-tuning has centred inputs.
"""

import numpy as np
import tensorflow as tf
from scipy.special import expit, logit

from meterdx.models.contract import Floats
from meterdx.models.neural.batches import shuffled_batches

BATCH_SIZE = 128
# One-hot rows hold little variance. With smaller steps or smaller initial weights, each RBM passes
# on a fraction of the spread that it receives, and the top of a stack is almost constant.
LEARNING_RATE = 0.1
MOMENTUM = 0.8

# Weights (visible, hidden), visible bias (visible,), hidden bias (hidden,)
Parameters = list[tf.Tensor]


class Rbm:
    def __init__(self, visible: Floats, hidden: int, random: np.random.Generator) -> None:
        """`visible` is (rows, visible units), in [0, 1]."""
        self._visible, self._random = tf.constant(visible), random
        self.mean: Floats = visible.mean(axis=0)
        weights = random.normal(0, 1 / np.sqrt(len(self.mean)), (len(self.mean), hidden))
        visible_bias = logit(self.mean.clip(1e-3, 1 - 1e-3))
        start = (weights, visible_bias, np.zeros(hidden))
        self._parameters = [tf.constant(part, tf.float32) for part in start]
        self._velocities = [tf.zeros_like(part) for part in self._parameters]

    @property
    def weights(self) -> Floats:
        return np.asarray(self._parameters[0])

    @property
    def hidden_bias(self) -> Floats:
        return np.asarray(self._parameters[2])

    def features(self, visible: Floats) -> Floats:
        """(rows, visible units) -> (rows, hidden units), each unit's probability of being on."""
        return np.asarray(expit((visible - self.mean) @ self.weights + self.hidden_bias))

    def learn(self, steps: int) -> float:
        """Take `steps` updates. Returns their mean squared reconstruction error per row."""
        rows = len(self._visible)
        size = min(BATCH_SIZE, rows)
        batches = np.resize(shuffled_batches(rows, size, self._random), (steps, size))
        noise = self._random.random((steps, size, len(self.hidden_bias)), np.float32)
        self._parameters, self._velocities, error = _compiled_updates(
            self._parameters, self._velocities, tf.gather(self._visible, batches), self.mean, noise
        )
        return float(error) / batches.size


def _divergence(
    parameters: Parameters, data: tf.Tensor, mean: tf.Tensor, noise: tf.Tensor
) -> tuple[Parameters, tf.Tensor]:
    """CD-1's direction for each parameter, and the squared error of the reconstruction."""
    weights, visible_bias, hidden_bias = parameters
    hidden = tf.sigmoid((data - mean) @ weights + hidden_bias)  # (rows, hidden)
    # A hidden unit's mean is taken to be 1/2.
    states = tf.cast(noise < hidden, tf.float32) - 0.5
    rebuilt = tf.sigmoid(tf.matmul(states, weights, transpose_b=True) + visible_bias)
    echo = tf.sigmoid((rebuilt - mean) @ weights + hidden_bias)  # (rows, hidden)
    positive = tf.matmul(data - mean, hidden - 0.5, transpose_a=True)  # (visible, hidden)
    negative = tf.matmul(rebuilt - mean, echo - 0.5, transpose_a=True)
    directions = [
        (positive - negative) / tf.cast(tf.shape(data)[0], tf.float32),
        tf.reduce_mean(data - rebuilt, axis=0),
        tf.reduce_mean(hidden - echo, axis=0),
    ]
    return directions, tf.reduce_sum(tf.square(data - rebuilt))


def _updates(
    parameters: Parameters,
    velocities: Parameters,
    batches: tf.Tensor,  # (steps, rows, visible)
    mean: tf.Tensor,  # (visible,)
    noise: tf.Tensor,  # (steps, rows, hidden), uniform in [0, 1)
) -> tuple[Parameters, Parameters, tf.Tensor]:
    def advance(
        at: tf.Tensor, now: Parameters, speed: Parameters, total: tf.Tensor
    ) -> tuple[tf.Tensor, Parameters, Parameters, tf.Tensor]:
        directions, error = _divergence(now, batches[at], mean, noise[at])
        speed = [MOMENTUM * v + LEARNING_RATE * d for v, d in zip(speed, directions, strict=True)]
        return at + 1, [p + v for p, v in zip(now, speed, strict=True)], speed, total + error

    count = tf.shape(batches)[0]
    start = (0, parameters, velocities, 0.0)
    _, parameters, velocities, error = tf.while_loop(lambda at, *_: at < count, advance, start)
    return parameters, velocities, error


def _any_size(rank: int) -> tf.TensorSpec:
    return tf.TensorSpec([None] * rank)


# Sizes are left open so that one trace serves every layer of every fit.
_PARAMETERS = [_any_size(2), _any_size(1), _any_size(1)]
_compiled_updates = tf.function(
    _updates,
    input_signature=[_PARAMETERS, _PARAMETERS, _any_size(3), _any_size(1), _any_size(3)],
    autograph=False,
)
