"""The multilayer perceptron of the DBN-MLP paper, without the DBN."""

from pathlib import Path

import keras

from meterdx.models.contract import FitRequest, Fitted
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.course import fit_network
from meterdx.models.neural.network import Network, softmax_network
from meterdx.models.neural.recipe import Recipe
from meterdx.models.neural.scaling import input_scaling

TUNED = Recipe(
    batch_size=128, learning_rate=0.004, max_epochs=100, decay=1e-3, averaging=150, patience=200
)
PAPER = Recipe(batch_size=200, learning_rate=0.001, max_epochs=500, tolerance=0.001)
# Keeps a table of a few columns from getting a layer too narrow to learn in.
MIN_WIDTH = 32


def hidden_width(request: FitRequest) -> int:
    return max(MIN_WIDTH, round(1.5 * int(request.train.x.shape[1])))


def perceptron(request: FitRequest, front: keras.Layer) -> Network:
    """One hidden layer and the logits, on top of what `front` makes of the features."""
    features = keras.Input(request.train.x.shape[1:])  # (rows, features)
    activation = "sigmoid" if request.training.preset == "paper" else "relu"  # equation 4
    hidden = keras.layers.Dense(hidden_width(request), activation)(front(features))  # (rows, width)
    logits = keras.layers.Dense(request.classes)(hidden)  # (rows, fault types)
    return softmax_network(keras.Model(features, logits))


def build(request: FitRequest, _: Clock) -> Network:
    return perceptron(request, input_scaling(request))


def fit(request: FitRequest, folder: Path) -> Fitted:
    return fit_network(request, folder, build, TUNED, PAPER)
