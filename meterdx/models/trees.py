"""Boosted extremely randomised trees (LightGBM). Random thresholds suit sparse, noisy labels."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx
from onnx.helper import make_node

from meterdx.models.contract import Examples, FitRequest, Fitted
from meterdx.models.forest import Forest
from meterdx.models.graph import by_attribute, with_rest, write_contributions, write_graph
from meterdx.models.imports import import_without
from meterdx.models.regression import starting_bias
from meterdx.scoring.probability import Array
from meterdx.wording import Notice, notice

if TYPE_CHECKING:
    import lightgbm
else:
    lightgbm = import_without("lightgbm", ["sklearn", "pandas"])

# Bounds the time of a diagnosis whatever the number of fault types.
MAX_TREES = 1000
# In rows. Deeper trees were no better in backtests, and each level slows every diagnosis.
DEEPER_FROM = 30_000
RATE = 0.15
# From so many rows, half the trees at twice the rate blend as well, and diagnose twice as fast.
LONGER_STEPS_FROM = 150_000
# A few validation rows, or a mix that has moved, can favour the very first rounds. Calibration
# mends too many rounds, and nothing mends too few.
MIN_ROUNDS = 30
PATIENCE = 12
# In log loss. Rounds that gain less only slow every diagnosis.
MIN_GAIN = 0.001
# A refit has about half as many rows again, which support more rounds.
REFIT_ROUNDS = 1.2


def fit(request: FitRequest, folder: Path) -> Fitted:
    started = time.perf_counter()
    rows = len(request.train.y)
    depth = int(request.chosen.get("depth", 4 if rows < DEEPER_FROM else 5))
    stride = request.chosen.get("stride", 1 if rows < LONGER_STEPS_FROM else 2)
    parameters = {
        "objective": "multiclass",
        "num_class": request.classes,
        "learning_rate": RATE * stride,
        "num_leaves": 2**depth,
        "max_depth": depth,
        "path_smooth": 10,
        "min_data_in_leaf": int(np.clip(rows // 300, 5, 15)),
        "lambda_l2": float(np.clip(rows / 1500, 3, 10)),
        "feature_fraction": 0.55,
        "extra_trees": True,
        "max_bin": 63,
        "use_missing": False,
        "force_col_wise": True,
        "deterministic": True,
        "seed": request.seed,
        "num_threads": request.threads,
        "verbose": -1,
    }
    types, weight = request.train.y, request.train.weight
    bias = starting_bias(types, weight, request.classes, request.head_start(request.train))

    def dataset(of: Examples, like: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        return lightgbm.Dataset(
            of.x, of.y, like, of.weight, init_score=bias + request.head_start(of)
        )

    train = dataset(request.train)
    rounds = int(max(MAX_TREES // request.classes, 50) / stride)
    held_out = []
    if validation := request.validation:
        held_out = [dataset(validation, train)]
    else:
        rounds = min(rounds, round(request.chosen["rounds"] * REFIT_ROUNDS))

    losses: list[float] = []
    notes: list[Notice] = []

    def watch(state: lightgbm.callback.CallbackEnv) -> None:
        losses.extend(float(result[2]) for result in state.evaluation_result_list or [])
        best = _enough(losses) if losses else state.iteration
        if state.iteration % 100 == 99:
            request.progress(f"round {state.iteration + 1}")
        if time.perf_counter() - started > request.time_limit:
            notes.append(notice("time-limit", seconds=request.time_limit))
        if notes or state.iteration >= min(best + PATIENCE, rounds - 1):
            raise lightgbm.callback.EarlyStopException(best, [])

    booster = lightgbm.train(parameters, train, rounds, valid_sets=held_out, callbacks=[watch])
    seconds = time.perf_counter() - started
    _store(Forest.read(booster.model_to_string(), request.classes), bias, request, folder)
    curves = {"validation_loss": losses} if losses else {}
    chosen = {"rounds": booster.best_iteration, "depth": depth, "stride": stride}
    return Fitted(seconds, chosen, curves, notes)


def _enough(losses: list[float]) -> int:
    """The first round that is as good as any, counted from 0."""
    first = min(MIN_ROUNDS, len(losses)) - 1
    later = np.array(losses[first:])
    return first + int(np.argmax(later <= later.min() + MIN_GAIN))


def _store(forest: Forest, bias: Array, request: FitRequest, folder: Path) -> None:
    def nodes(trees: onnx.NodeProto, output: str) -> list[onnx.NodeProto]:
        start = make_node("Gemm", ["x", "slopes", "bias"], ["start"])
        return [trees, start, make_node("Add", ["start", "of_trees"], [output])]

    constants = {"slopes": request.text_sum, "bias": bias}
    write_graph(folder, request, nodes(forest.scores("of_trees"), "scores"), constants)
    if request.sources is not None:
        sources = with_rest(request.sources)
        trees, mean = forest.contributions("of_trees", sources)
        rest = np.pad(bias + mean, (request.sources.shape[1] * request.classes, 0)).astype(
            np.float32
        )
        constants = {"slopes": by_attribute(request.text_sum, sources), "bias": rest}
        write_contributions(folder, request, nodes(trees, "contributions"), constants)
