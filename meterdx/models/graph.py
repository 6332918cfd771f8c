"""Writes hand-built ONNX graphs in the forms that the model contract asks for."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from meterdx.models.contract import CONTRIBUTIONS, MODEL_FILE, FitRequest
from meterdx.scoring.probability import Array


def write_graph(
    folder: Path, request: FitRequest, nodes: list[onnx.NodeProto], constants: dict[str, Array]
) -> None:
    """Store `nodes`, which compute "scores" from "x" and the named constants."""
    _write(folder, request, nodes, constants, "scores", request.classes)


def write_contributions(
    folder: Path, request: FitRequest, nodes: list[onnx.NodeProto], constants: dict[str, Array]
) -> None:
    """As `write_graph`, for nodes that compute "contributions"."""
    (folder / CONTRIBUTIONS).mkdir(exist_ok=True)
    _write(folder / CONTRIBUTIONS, request, nodes, constants, "contributions", None)


def with_rest(sources: Array) -> Array:
    """One more attribute, for the features that have none."""
    return np.column_stack([sources, 1 - sources.sum(axis=1)])


def by_attribute(slopes: Array, sources: Array) -> Array:
    """Slopes (features, types) as (features, attributes x types), each under its own attribute."""
    return (sources[:, :, None] * slopes[:, None, :]).reshape(len(slopes), -1)


def _write(
    folder: Path,
    request: FitRequest,
    nodes: list[onnx.NodeProto],
    constants: dict[str, Array],
    output: str,
    width: int | None,
) -> None:
    features = request.train.x.shape[1]
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["rows", features])],
        [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, ["rows", width])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / MODEL_FILE)
