"""The capsule network of the DBN-CapsNet paper, without the DBN."""

import math
from pathlib import Path

import keras

from meterdx.models.contract import FitRequest, Fitted
from meterdx.models.neural.capsules import MIN_SIDE, capsule_network
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.course import fit_network
from meterdx.models.neural.network import Network
from meterdx.models.neural.recipe import Recipe
from meterdx.models.neural.scaling import input_scaling

TUNED = Recipe(
    batch_size=64,
    learning_rate=0.005,
    max_epochs=30,
    averaging=100,
    warmup=20,
    patience=200,
    check_steps=200,
    max_rows=30_000,
)
PAPER = Recipe(batch_size=200, learning_rate=0.01, max_epochs=350)
# The primary capsules' grid at the paper's 136 inputs. The cost grows with its square.
MAX_GRID = 8
# Pixels that one primary capsule sees along each axis, through two 3x3 convolutions
FIELD = 5


def build(request: FitRequest, _: Clock) -> Network:
    width = request.train.x.shape[1]
    side = max(MIN_SIDE, math.ceil(math.sqrt(width)))
    stride = 1 if request.training.preset == "paper" else math.ceil((side - FIELD + 1) / MAX_GRID)
    # The last stride must end at the image's edge, or the features there would go unseen.
    side += -(side - FIELD) % stride
    features = keras.Input((width,))  # (rows, features)
    scaled = input_scaling(request)(features)
    pixels = keras.ops.pad(scaled, [(0, 0), (0, side**2 - width)])  # (rows, side * side)
    return capsule_network(request, features, pixels, stride)


def fit(request: FitRequest, folder: Path) -> Fitted:
    return fit_network(request, folder, build, TUNED, PAPER)
