"""The model to beat: it knows only the fault types' shares."""

import time
from pathlib import Path

import numpy as np
from onnx.helper import make_node

from meterdx.models.contract import Fitted, Lesson
from meterdx.models.graph import write_graph
from meterdx.probability import log, shares


def fit(lesson: Lesson, folder: Path) -> Fitted:
    started = time.perf_counter()
    bias = log(shares(lesson.train.y, lesson.classes, lesson.train.weight)).astype(np.float32)
    seconds = time.perf_counter() - started
    zeros = np.zeros((lesson.train.x.shape[1], lesson.classes), np.float32)
    nodes = [make_node("Gemm", ["x", "zeros", "bias"], ["scores"])]
    write_graph(folder, lesson, nodes, {"zeros": zeros, "bias": bias})
    return Fitted(seconds)
