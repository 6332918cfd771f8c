"""Stores a Keras model as ONNX."""

from pathlib import Path

import keras
import tensorflow as tf

from meterdx.models.contract import MODEL_FILE


def export_onnx(scorer: keras.Model, folder: Path) -> None:
    rows = tf.TensorSpec(scorer.input_shape, tf.float32, name="features")
    scorer.export(str(folder / MODEL_FILE), format="onnx", input_signature=[rows], verbose=False)
