"""The one-dimensional convolutional network that the DBN-CapsNet paper compares with."""

from pathlib import Path

import keras

from meterdx.models.contract import FitRequest, Fitted
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.course import fit_network
from meterdx.models.neural.network import Network, softmax_network
from meterdx.models.neural.recipe import Recipe
from meterdx.models.neural.scaling import input_scaling

TUNED = Recipe(
    batch_size=64,
    learning_rate=0.002,
    max_epochs=30,
    decay=2e-4,
    averaging=200,
    warmup=20,
    patience=400,
    check_steps=200,
    max_rows=200_000,
)
PAPER = Recipe(batch_size=200, learning_rate=0.001, max_epochs=500)
# Filters, and the widths of the two convolutions before each pooling
BLOCKS = ((12, (12, 12)), (48, (12, 3)), (64, (3, 3)))


def build(request: FitRequest, _: Clock) -> Network:
    features = keras.Input(request.train.x.shape[1:])  # (rows, features)
    flow = keras.layers.Reshape((-1, 1))(input_scaling(request)(features))  # (rows, length, 1)
    # Without padding the last columns, the numbers, would barely reach the output.
    for filters, widths in BLOCKS:
        for width in widths:
            convolution = keras.layers.Conv1D(filters, width, padding="same", activation="tanh")
            flow = convolution(flow)  # (rows, length, filters)
        flow = keras.layers.MaxPooling1D(padding="same")(flow)  # (rows, length / 2, filters)
    logits = keras.layers.Dense(request.classes)(keras.layers.Flatten()(flow))  # (rows, types)
    return softmax_network(keras.Model(features, logits))


def fit(request: FitRequest, folder: Path) -> Fitted:
    return fit_network(request, folder, build, TUNED, PAPER)
