"""DBN-CapsNet: pretrained RBMs feed a capsule network (Electronics 11(10):1603, table 2)."""

import math
from dataclasses import replace
from pathlib import Path

import keras

from meterdx.models.contract import FitRequest, Fitted
from meterdx.models.neural import capsnet
from meterdx.models.neural.capsules import MIN_SIDE, capsule_network
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.course import fit_network
from meterdx.models.neural.dbn import pretrain_dbn
from meterdx.models.neural.network import Network
from meterdx.models.neural.scaling import input_scaling

TUNED = replace(capsnet.TUNED, max_rows=100_000)
RBM_WIDTHS = (100, 80)
# With very many numbers the image grows, so that the DBN keeps this many pixels.
MIN_DBN_OUTPUTS = 32


def build(request: FitRequest, clock: Clock) -> Network:
    x = request.train.x
    numbers = x.shape[1] - request.one_hot
    side = max(MIN_SIDE, math.ceil(math.sqrt(numbers + MIN_DBN_OUTPUTS)))
    # A table without attributes gives the DBN its numbers.
    visible = request.one_hot or numbers
    # The paper has two RBMs and an output layer. The tuned preset pretrains that layer too.
    rbms = len(RBM_WIDTHS) if request.training.preset == "paper" else None
    dbn = pretrain_dbn(x[:, :visible], (*RBM_WIDTHS, side**2 - numbers), request.seed, clock, rbms)
    features = keras.Input(x.shape[1:])  # (rows, features)
    pixels = dbn(features[:, :visible])  # (rows, side * side - numbers)
    if numbers:
        scaled = input_scaling(request)(features)[:, request.one_hot :]  # (rows, numbers)
        pixels = keras.ops.concatenate([pixels, scaled], axis=1)  # (rows, side * side)
    return capsule_network(request, features, pixels)


def fit(request: FitRequest, folder: Path) -> Fitted:
    return fit_network(request, folder, build, TUNED, capsnet.PAPER)
