"""Boosted extremely randomised trees (LightGBM). Random thresholds suit sparse, noisy labels."""

import time
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from onnx.helper import make_node

from meterdx.models.contract import Examples, FitRequest, Fitted
from meterdx.models.graph import write_graph
from meterdx.models.imports import import_without
from meterdx.models.regression import starting_bias
from meterdx.wording import Notice, notice

if TYPE_CHECKING:
    import lightgbm
else:
    lightgbm = import_without("lightgbm", ["sklearn", "pandas"])

# Bounds the time of a diagnosis whatever the number of fault types.
MAX_TREES = 1400
PATIENCE = 25
# A refit has about half as many rows again, which support more rounds.
REFIT_ROUNDS = 1.2


def fit(request: FitRequest, folder: Path) -> Fitted:
    started = time.perf_counter()
    rows = len(request.train.y)
    rate = request.chosen.get("rate", 0.06 if rows < 50_000 else 0.15)
    parameters = {
        "objective": "multiclass",
        "num_class": request.classes,
        "learning_rate": rate,
        "num_leaves": 31,
        "max_depth": 8,
        "path_smooth": 10,
        "min_data_in_leaf": min(15, max(rows // 50, 2)),
        "lambda_l2": 5,
        "feature_fraction": 0.3,
        "extra_trees": True,
        "max_bin": 63,
        "use_missing": False,
        "force_col_wise": True,
        "deterministic": True,
        "seed": request.seed,
        "num_threads": request.threads,
        "verbose": -1,
    }
    bias = starting_bias(
        request.train.y, request.train.weight, request.classes, request.train.offset
    )

    def dataset(of: Examples, like: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        start = np.tile(bias, (len(of.y), 1)) + (0 if of.offset is None else of.offset)
        return lightgbm.Dataset(of.x, of.y, like, of.weight, init_score=start)

    train = dataset(request.train)
    rounds = max(MAX_TREES // request.classes, 50)
    held_out = []
    if validation := request.validation:
        held_out = [dataset(validation, train)]
    else:
        rounds = min(rounds, round(request.chosen["rounds"] * REFIT_ROUNDS))

    losses: list[float] = []
    notes: list[Notice] = []

    def watch(state: lightgbm.callback.CallbackEnv) -> None:
        losses.extend(float(result[2]) for result in state.evaluation_result_list or [])
        best = losses.index(min(losses)) if losses else state.iteration
        if state.iteration % 100 == 99:
            request.progress(f"round {state.iteration + 1}")
        if time.perf_counter() - started > request.time_limit:
            notes.append(notice("time-limit", seconds=request.time_limit))
        if notes or state.iteration in (best + PATIENCE, rounds - 1):
            raise lightgbm.callback.EarlyStopException(best, [])

    booster = lightgbm.train(parameters, train, rounds, valid_sets=held_out, callbacks=[watch])
    seconds = time.perf_counter() - started
    nodes = [to_onnx(booster, request.classes), make_node("Add", ["of_trees", "bias"], ["scores"])]
    write_graph(folder, request, nodes, {"bias": bias})
    curves = {"validation_loss": losses} if losses else {}
    return Fitted(seconds, {"rounds": booster.best_iteration, "rate": rate}, curves, notes)


def to_onnx(booster: lightgbm.Booster, classes: int) -> onnx.NodeProto:
    """The booster's raw scores as one ONNX operator. Loading LightGBM itself takes over 1 s."""
    lists: dict[str, list[Any]] = defaultdict(list)

    def add(prefix: str, **values: Any) -> None:
        for name, value in values.items():
            lists[f"{prefix}_{name}"].append(value)

    for tree in booster.dump_model()["tree_info"]:
        number = tree["tree_index"]
        queue = [tree["tree_structure"]]
        for index, node in enumerate(queue):
            leaf = "leaf_value" in node
            add(
                "nodes",
                treeids=number,
                nodeids=index,
                modes="LEAF" if leaf else "BRANCH_LEQ",
                featureids=node.get("split_feature", 0),
                values=float(node.get("threshold", 0)),
                truenodeids=0 if leaf else len(queue),
                falsenodeids=0 if leaf else len(queue) + 1,
            )
            if leaf:
                score = float(node["leaf_value"])
                add("target", treeids=number, nodeids=index, ids=number % classes, weights=score)
            else:
                queue += [node["left_child"], node["right_child"]]
    attributes: dict[str, Any] = {"n_targets": classes, **lists}
    return make_node(
        "TreeEnsembleRegressor", ["x"], ["of_trees"], domain="ai.onnx.ml", **attributes
    )
