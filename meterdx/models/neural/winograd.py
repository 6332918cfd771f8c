"""A 3x3 convolution with a quarter of the multiplications: Winograd's F(4x4, 3x3).

A 6x6 tile and a kernel are each mapped to 36 points, multiplied point by point, and mapped back
to the 4x4 outputs. That takes 36 products per pair of channels, where sliding takes 144.
"""

import math

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from meterdx.models.contract import Floats

KERNEL, TILE_OUT, TILE_IN = 3, 4, 6
# Small points of mixed size keep float32 rounding near that of the sliding form.
POINTS = (0, 1, -1, 0.5, -2)


def _evaluation(terms: int) -> NDArray[np.floating]:
    """(6, terms): a polynomial's coefficients -> its values at `POINTS` and at infinity."""
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _both_axes(matrix: NDArray[np.floating]) -> Floats:
    return np.kron(matrix, matrix).astype(np.float32)


_FROM_TILE = _both_axes(np.linalg.inv(_evaluation(TILE_IN)).T)  # (36, 36)
_FROM_KERNEL = _both_axes(_evaluation(KERNEL))  # (36, 9)
_TO_OUTPUTS = _both_axes(_evaluation(TILE_OUT).T)  # (16, 36)


def convolve(images: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """(rows, side, side, channels), (3, 3, channels, filters) -> (side-2, side-2, filters, rows)"""
    _, side, _, channels = images.shape
    filters, out, points = kernel.shape[-1], side - KERNEL + 1, TILE_IN**2
    count = math.ceil(out / TILE_OUT)
    spare = count * TILE_OUT - out
    images = tf.pad(tf.transpose(images, (1, 2, 3, 0)), [(0, spare), (0, spare), (0, 0), (0, 0)])
    starts = range(0, out, TILE_OUT)
    # (6, 6, channels, tiles, rows)
    tiles = tf.stack([images[i : i + TILE_IN, j : j + TILE_IN] for i in starts for j in starts], 3)
    tiles = tf.matmul(_FROM_TILE, tf.reshape(tiles, (points, -1)))
    kernel = tf.matmul(_FROM_KERNEL, tf.reshape(kernel, (KERNEL**2, -1)))
    products = tf.matmul(  # (36, filters, tiles * rows)
        tf.reshape(kernel, (points, channels, filters)),
        tf.reshape(tiles, (points, channels, -1)),
        transpose_a=True,
    )
    outputs = tf.matmul(_TO_OUTPUTS, tf.reshape(products, (points, -1)))
    if count > 1:
        outputs = tf.reshape(outputs, (TILE_OUT, TILE_OUT, filters, count, count, -1))
        outputs = tf.transpose(outputs, (3, 0, 4, 1, 2, 5))
    outputs = tf.reshape(outputs, (out + spare, out + spare, filters, -1))
    return outputs[:out, :out] if spare else outputs
