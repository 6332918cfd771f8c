"""Fixed shifts and scales, measured on the training rows and stored with the network."""

import keras
import numpy as np

from meterdx.models.contract import FitRequest, Floats

# A column that barely varies in training must not be blown up when it does vary later.
MIN_SPREAD = 0.1
# About the spread of a common level's 0/1 column.
NUMBER_SPREAD = 0.5


def rescaling(mean: Floats, scale: Floats | float) -> keras.Layer:
    """(rows, columns) -> the same, as `(x - mean) * scale`."""
    scales = np.broadcast_to(np.float32(scale), mean.shape)
    return keras.layers.Rescaling(scales, -mean * scales)


def input_scaling(request: FitRequest) -> keras.Layer:
    """Centres the features, and gives the numbers one spread."""
    x = request.train.x
    scale = np.ones(x.shape[1], np.float32)
    spread = x[:, request.one_hot :].std(axis=0)
    scale[request.one_hot :] = NUMBER_SPREAD / np.maximum(spread, MIN_SPREAD)
    return rescaling(x.mean(axis=0), scale)
