"""The support vector machine that the DBN-CapsNet paper compares with, on an RBF kernel.

Training time grows with the square of the rows and prediction time with the support vectors, so
it learns from a bounded sample, and its solver takes a bounded number of steps.
"""

import time
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
from onnx import NodeProto
from onnx.helper import make_node
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from meterdx.features.sampling import bounded
from meterdx.models.contract import FitRequest, Fitted, Floats
from meterdx.models.graph import write_graph
from meterdx.wording import notice

# The paper preset has room for all of the paper's rows, as its solver stops so early.
MAX_ROWS = {"tuned": 10_000, "paper": 20_000}
MAX_ITERATIONS = 100_000
# The solver cannot be interrupted, so a trial on this many rows predicts its time.
TRIAL_ROWS = 2_000


def fit(request: FitRequest, folder: Path) -> Fitted:
    started = time.perf_counter()
    available = len(request.train.y)
    wanted = min(available, MAX_ROWS[request.training.preset])
    rows = min(wanted, TRIAL_ROWS)
    machine = train_machine(request, rows)
    spent = time.perf_counter() - started
    affordable = int(rows * np.sqrt(max(request.time_limit - spent, 0) / spent))
    if min(wanted, affordable) > rows:
        rows = min(wanted, affordable)
        request.progress(f"solving on {rows:,} rows")
        machine = train_machine(request, rows)
    seconds = time.perf_counter() - started
    write_graph(folder, request, *as_graph(machine, request.classes))
    notes = []
    if rows < wanted:
        notes.append(notice("rows-in-time", seconds=request.time_limit, rows=rows))
    elif rows < available:
        notes.append(notice("sampled", rows=rows, of=available))
    if machine.fit_status_:
        notes.append(notice("iteration-limit", iterations=machine.max_iter))
    return Fitted(seconds, notes=notes)


def train_machine(request: FitRequest, limit: int) -> SVC:
    rows = bounded(request.train.y, np.ones_like(request.train.weight), limit, request.seed)
    x, y, weight = request.train.x[rows], request.train.y[rows], request.train.weight[rows]
    if request.training.preset == "paper":
        machine = SVC(C=0.1, gamma=0.1, max_iter=1000)
    else:
        # Two typical rows then have a kernel value near exp(-2), however wide the table is.
        gamma = 1 / max(float(x.var(axis=0).sum()), 1e-3)
        machine = SVC(C=1, gamma=gamma, max_iter=MAX_ITERATIONS)
        # Against a far larger type the hinge loss is least at a flat margin, which ranks nothing.
        weight /= np.sqrt(np.bincount(y, weight)[y])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # `fit` reports it as a note
        return machine.fit(x, y, sample_weight=weight / weight.mean())


def mean_margins(machine: SVC, classes: int) -> tuple[Floats, Floats]:
    """Coefficients (support vectors, types) and offsets (types,) that give each type's score.

    The score is the mean margin over the machines that set that type against one other. Unlike a
    count of their votes, it is continuous.
    """
    known = machine.classes_
    owner = np.repeat(np.arange(len(known)), machine.n_support_)
    coefficients, offsets = np.zeros((len(owner), classes)), np.zeros(classes)
    # With two types, scikit-learn reverses the sign so that a positive margin means the second.
    sign = -1 if len(known) == 2 else 1
    for pair, (first, second) in enumerate(combinations(range(len(known)), 2)):
        # A support vector's column of `dual_coef_` has a row for each type but its own.
        dual = machine.dual_coef_[second - 1] * (owner == first)
        dual += machine.dual_coef_[first] * (owner == second)
        for fault_type, side in ((known[first], sign), (known[second], -sign)):
            coefficients[:, fault_type] += side * dual / (len(known) - 1)
            offsets[fault_type] += side * machine.intercept_[pair] / (len(known) - 1)
    # The other types' scores sum to zero, so a type without rows never comes first.
    offsets[np.setdiff1d(np.arange(classes), known)] = -3
    return coefficients.astype(np.float32), offsets.astype(np.float32)


def as_graph(machine: SVC, classes: int) -> tuple[list[NodeProto], dict[str, Floats]]:
    vectors, gamma = machine.support_vectors_, machine.gamma
    coefficients, offsets = mean_margins(machine, classes)
    # -gamma |x - v|^2 = 2 gamma x.v - gamma |v|^2 - gamma |x|^2
    constants = {
        "vectors": 2 * gamma * vectors.T,  # (features, support vectors)
        "vector_terms": -gamma * np.square(vectors).sum(axis=1),
        "minus_gamma": np.full((vectors.shape[1], 1), -gamma),
        "coefficients": coefficients,
        "offsets": offsets,
    }
    nodes = [
        make_node("Gemm", ["x", "vectors", "vector_terms"], ["cross_terms"]),
        make_node("Mul", ["x", "x"], ["squares"]),
        make_node("MatMul", ["squares", "minus_gamma"], ["row_terms"]),  # (rows, 1)
        make_node("Add", ["cross_terms", "row_terms"], ["exponents"]),
        make_node("Exp", ["exponents"], ["kernel"]),  # (rows, support vectors)
        make_node("Gemm", ["kernel", "coefficients", "offsets"], ["scores"]),  # (rows, types)
    ]
    return nodes, {name: value.astype(np.float32) for name, value in constants.items()}
