"""What the training loop needs to know of a network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import keras
import tensorflow as tf


class Outcome(NamedTuple):
    scores: tf.Tensor  # (rows, fault types)
    # What a wrong diagnosis costs, (rows,). Early stopping watches this alone.
    error: tf.Tensor
    # What training adds to the error to make the loss, (rows,).
    penalty: tf.Tensor | float = 0.0


@dataclass(frozen=True)
class Network:
    # (rows, features) -> (rows, fault types). This part is stored.
    scorer: keras.Model
    # Takes features (rows, features) and fault type numbers (rows,).
    objective: Callable[[tf.Tensor, tf.Tensor], Outcome]
    # Everything that is trained, which may be more than the scorer holds.
    variables: list[keras.Variable]


def cross_entropy(logits: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """(rows, fault types), (rows,) -> (rows,)"""
    return -tf.reduce_sum(tf.one_hot(y, logits.shape[-1]) * tf.nn.log_softmax(logits), axis=1)


def softmax_network(scorer: keras.Model) -> Network:
    """A network whose scores are logits, trained by cross-entropy."""

    def objective(x: tf.Tensor, y: tf.Tensor) -> Outcome:
        logits = scorer(x)
        return Outcome(logits, cross_entropy(logits, y))

    return Network(scorer, objective, scorer.trainable_variables)
