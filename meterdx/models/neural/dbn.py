"""A deep belief network: RBMs pretrained one on top of another, then unrolled for fine-tuning."""

from collections.abc import Sequence

import keras
import numpy as np

from meterdx.models.contract import Floats
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.rbm import Rbm
from meterdx.models.neural.scaling import rescaling

ROUNDS = 4
STEPS_PER_ROUND = 50
# Pretraining leaves the rest of the time limit to the part that sees the labels.
TIME_SHARE = 0.3
# A larger history adds nothing to so few updates.
MAX_ROWS = 8192
OUTPUT_SPREAD = 0.5


def pretrain_dbn(
    visible: Floats, widths: Sequence[int], seed: int, clock: Clock, rbms: int | None = None
) -> keras.Model:
    """(rows, visible units) -> (rows, widths[-1]), centred and scaled to `OUTPUT_SPREAD`.

    With `rbms`, only that many layers are pretrained, and the rest keep their random start.
    """
    random = np.random.default_rng(seed)
    visible = visible[random.permutation(len(visible))[:MAX_ROWS]]
    inputs = flow = keras.Input(visible.shape[1:])
    for depth, width in enumerate(widths, start=1):
        rbm = Rbm(visible, width, random)
        for _ in range(ROUNDS if depth <= (rbms or depth) else 0):
            clock.report(f"RBM {depth}, reconstruction error {rbm.learn(STEPS_PER_ROUND):.3f}")
            if clock.expired(TIME_SHARE):
                break
        layer = keras.layers.Dense(width, "sigmoid", kernel_initializer="zeros")
        flow = layer(rescaling(rbm.mean, 1)(flow))  # (rows, width)
        layer.set_weights([rbm.weights, rbm.hidden_bias])
        visible = rbm.features(visible)
    spread = max(float(np.sqrt(visible.var(axis=0).mean())), 0.01)
    outputs = rescaling(visible.mean(axis=0), OUTPUT_SPREAD / spread)(flow)
    return keras.Model(inputs, outputs, name="dbn")
