"""Stores a Keras model as ONNX."""

from pathlib import Path

import keras
import onnx
import tensorflow as tf
import tf2onnx

from meterdx.models.contract import MODEL_FILE


def export_onnx(scorer: keras.Model, folder: Path) -> None:
    """The weights are inputs while the graph is converted, and are filled in afterwards.

    `scorer.export` has tf2onnx copy them at every pass, which takes 2.4 GB for a capsule network.
    """
    weights = {f"weights_{at}": each.numpy() for at, each in enumerate(scorer.trainable_variables)}

    def scores(x: tf.Tensor, *values: tf.Tensor) -> tf.Tensor:
        return scorer.stateless_call(values, scorer.non_trainable_variables, x)[0]

    inputs = [tf.TensorSpec(scorer.input_shape, name="features")]
    inputs += [tf.TensorSpec(value.shape, name=name) for name, value in weights.items()]
    model, _ = tf2onnx.convert.from_function(tf.function(scores, autograph=False), inputs)
    del model.graph.input[1:]
    model.graph.initializer.extend(
        map(onnx.numpy_helper.from_array, weights.values(), weights, strict=True)
    )
    onnx.save(model, folder / MODEL_FILE)
