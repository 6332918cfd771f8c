"""Compiled training steps: one call runs many batches without returning to Python."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from meterdx.models.contract import Examples, Floats
from meterdx.models.neural.network import Network
from meterdx.models.neural.recipe import Recipe

# Bounds the memory of a capsule network during validation.
MEASURE_ROWS = 128
# XLA fuses the optimizer's many passes over the weights into one. Below this many weights, that
# doesn't repay its compile time and its 140 MB.
FUSED_FROM = 500_000


class Sums(NamedTuple):
    """Weighted sums over rows."""

    weight: float = 0
    loss: float = 0
    error: float = 0
    hits: float = 0

    def plus(self, other: Iterable[float]) -> Sums:
        return Sums(*(mine + float(theirs) for mine, theirs in zip(self, other, strict=True)))


class Trainer:
    def __init__(self, network: Network, recipe: Recipe, train: Examples) -> None:
        self._network, self._recipe = network, recipe
        self._optimizer = recipe.make_optimizer()
        self._optimizer.build(network.variables)
        self._weights = [variable.value for variable in network.variables]
        self._averages = [tf.Variable(weight) for weight in self._weights if recipe.averaging]
        self._train = [tf.constant(part) for part in (train.x, train.y, train.weight)]
        self._step = tf.function(self._one_step, autograph=False)
        fused = sum(weight.shape.num_elements() for weight in self._weights) >= FUSED_FROM
        self._update = tf.function(self._apply, jit_compile=fused, autograph=False)
        self._steps = tf.function(
            self._many_steps,
            input_signature=[tf.TensorSpec((None, recipe.batch_size), tf.int64)],
            autograph=False,
        )
        self._sums = tf.function(
            self._totals,
            input_signature=[tf.TensorSpec((None, *p.shape[1:]), p.dtype) for p in self._train],
            autograph=False,
        )

    def learn(self, batches: NDArray[np.int64]) -> Sums:
        """Take one step per row of `batches`."""
        return Sums().plus(self._steps(batches).numpy())

    def state(self) -> list[Floats]:
        """The weights worth keeping at this moment."""
        return [weight.numpy() for weight in self._averages or self._weights]

    def restore(self, state: list[Floats]) -> None:
        for weight, value in zip(self._weights, state, strict=True):
            weight.assign(value)

    def measure(self, state: list[Floats], examples: Examples) -> Sums:
        current = [weight.numpy() for weight in self._weights]
        self.restore(state)
        parts = (slice(at, at + MEASURE_ROWS) for at in range(0, len(examples.y), MEASURE_ROWS))
        sums = [self._sums(examples.x[p], examples.y[p], examples.weight[p]) for p in parts]
        self.restore(current)
        return Sums().plus(np.sum(sums, axis=0))

    def _totals(self, x: tf.Tensor, y: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
        scores, error, penalty = self._network.objective(x, y)
        hits = tf.cast(tf.equal(tf.argmax(scores, axis=1), y), tf.float32)
        return tf.reduce_sum(
            tf.stack([tf.ones_like(hits), error + penalty, error, hits]) * weight, 1
        )

    def _one_step(self, x: tf.Tensor, y: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            totals = self._totals(x, y, weight)
            loss = totals[1] / self._recipe.batch_size
        self._update(tape.gradient(loss, self._weights))
        return totals

    def _apply(self, gradients: list[tf.Tensor]) -> None:
        self._optimizer.apply(gradients, self._network.variables)
        # The window starts short, so that the average soon forgets the initial weights. Keras's
        # `use_ema` has a fixed one, with which a table of 900 rows needs three times the epochs.
        step = tf.cast(self._optimizer.iterations, tf.float32)
        share = 1 / tf.minimum(1 + step / 4, self._recipe.averaging)
        for average, current in zip(self._averages, self._weights, strict=False):
            average.assign_add(share * (current - average))

    def _many_steps(self, batches: tf.Tensor) -> tf.Tensor:
        def advance(at: tf.Tensor, totals: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            batch = [tf.gather(part, batches[at]) for part in self._train]
            return at + 1, totals + self._step(*batch)

        count = tf.shape(batches)[0]
        start = (0, tf.zeros(len(Sums._fields)))
        return tf.while_loop(lambda at, _: at < count, advance, start, parallel_iterations=1)[1]
