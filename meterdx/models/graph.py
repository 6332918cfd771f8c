"""Writes a hand-built ONNX graph in the form that the model contract asks for."""

from pathlib import Path

import onnx
from onnx import helper, numpy_helper

from meterdx.models.contract import MODEL_FILE, FitRequest
from meterdx.scoring.probability import Array


def write_graph(
    folder: Path, request: FitRequest, nodes: list[onnx.NodeProto], constants: dict[str, Array]
) -> None:
    """Store `nodes`, which compute "scores" from "x" and the named constants."""
    features = request.train.x.shape[1]
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["rows", features])],
        [
            helper.make_tensor_value_info(
                "scores", onnx.TensorProto.FLOAT, ["rows", request.classes]
            )
        ],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), folder / MODEL_FILE)
