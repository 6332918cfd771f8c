"""Dynamic routing between capsules (equations 1 to 5 of Electronics 11(10):1603).

The votes of equation 1 are never formed: there is one of 16 numbers for every row, primary capsule
and fault type. Both of their uses are linear, so each can be regrouped into one matrix product:

    sum_i c_ij (W_ij u_i) = W_j (c_j * u)          (W_ij u_i) . v_j = u_i . (W_ij' v_j)

Rows are the last axis, so that sums over a capsule's components run along contiguous memory. Fault
types are taken one at a time, so that what lies between two products stays in the cache.
"""

import tensorflow as tf

ROUNDS = 3
# Under a square root, this keeps the gradient finite at a zero vector.
EPSILON = 1e-12


def squash(vectors: tf.Tensor) -> tf.Tensor:
    """Equation 4 along axis 1: the same direction, at length |s|^2 / (1 + |s|^2)."""
    square = tf.reduce_sum(tf.square(vectors), axis=1, keepdims=True)
    return vectors * (tf.sqrt(square + EPSILON) / (1 + square))


def length(vectors: tf.Tensor) -> tf.Tensor:
    """(capsules, width, rows) -> (rows, capsules)"""
    return tf.transpose(tf.sqrt(tf.reduce_sum(tf.square(vectors), axis=1) + EPSILON))


def route(primary: tf.Tensor, weights: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The class capsules and the couplings of the last round.

    primary       (positions, primary width, channels, rows)
    weights       (types, class width, positions * primary width * channels)
    capsules      (types, class width, rows)
    couplings     (types, positions, 1, channels, rows)

    Gradients treat the couplings as constants, so they pass through the last round only.
    """
    types, class_width, inputs = weights.shape
    by_type = tf.unstack(weights)

    def agreement(matrix: tf.Tensor, capsule: tf.Tensor) -> tf.Tensor:
        wanted = tf.matmul(matrix, capsule, transpose_a=True)  # (inputs, rows)
        wanted = tf.reshape(wanted, (*primary.shape[:3], -1))
        return tf.reduce_sum(wanted * primary, axis=1, keepdims=True)

    def weighted_sum(matrix: tf.Tensor, coupling: tf.Tensor) -> tf.Tensor:
        return matrix @ tf.reshape(primary * coupling, (inputs, -1))  # equation 3

    # The first round's couplings are all equal, so one product serves every type.
    sums = tf.reshape(weights, (-1, inputs)) @ tf.reshape(primary, (inputs, -1))
    capsules = squash(tf.reshape(sums, (types, class_width, -1)) / types)
    so_far = tf.zeros_like(capsules)
    for _ in range(ROUNDS - 1):
        # Equation 5 adds up agreements, which is the agreement with the sum of the capsules.
        so_far += capsules
        logits = tf.stack(list(map(agreement, by_type, tf.unstack(so_far, types), strict=True)))
        # Equation 2. tf.nn.softmax would transpose to the last axis and back.
        odds = tf.exp(logits - tf.reduce_max(logits, axis=0))
        couplings = tf.stop_gradient(odds * (1 / tf.reduce_sum(odds, axis=0)))
        capsules = squash(
            tf.stack(list(map(weighted_sum, by_type, tf.unstack(couplings, types), strict=True)))
        )
    return capsules, couplings
