"""The model to beat: it knows only the fault types' shares."""

import time
from pathlib import Path

import numpy as np
from onnx.helper import make_node

from meterdx.models.contract import FitRequest, Fitted
from meterdx.models.graph import write_graph
from meterdx.scoring.probability import log, shares


def fit(request: FitRequest, folder: Path) -> Fitted:
    started = time.perf_counter()
    bias = log(shares(request.train.y, request.classes, request.train.weight)).astype(np.float32)
    seconds = time.perf_counter() - started
    zeros = np.zeros((request.train.x.shape[1], request.classes), np.float32)
    nodes = [make_node("Gemm", ["x", "zeros", "bias"], ["scores"])]
    write_graph(folder, request, nodes, {"zeros": zeros, "bias": bias})
    return Fitted(seconds)
