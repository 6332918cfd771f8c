"""What the training loop needs to know of a network."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import tensorflow as tf

# (rows, features), (rows,) fault type numbers -> (rows,) losses, (rows, fault types) scores
Objective = Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]


@dataclass(frozen=True)
class Network:
    # (rows, features) -> (rows, fault types). This part is stored.
    scorer: keras.Model
    objective: Objective
    # Everything that is trained, which may be more than the scorer holds.
    variables: list[keras.Variable]
    # XLA speeds up small dense layers, and slows down convolutions and large products.
    xla: bool = False


def softmax_network(scorer: keras.Model, *, xla: bool) -> Network:
    """A network whose scores are logits, trained by cross-entropy."""

    def objective(x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        logits = scorer(x)
        truth = tf.one_hot(y, logits.shape[-1])
        return -tf.reduce_sum(truth * tf.nn.log_softmax(logits), axis=1), logits

    return Network(scorer, objective, scorer.trainable_variables, xla)
