"""The one training loop: epochs, early stopping, the time limit, curves and storage."""

import contextlib
import math
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from meterdx.models.contract import FitRequest, Fitted
from meterdx.models.neural.batches import shuffled_batches
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.export import export_onnx
from meterdx.models.neural.network import Network
from meterdx.models.neural.recipe import Recipe, choose_recipe
from meterdx.models.neural.steps import Sums, Trainer
from meterdx.wording import Notice, notice

# Rows learned between two looks at the clock.
ROWS_PER_CALL = 2048
# A smaller gain in validation loss is kept, but does not extend training.
MIN_GAIN = 1e-3


def use_threads(threads: int) -> None:
    # TensorFlow fixes its thread pools at first use, so a later fit keeps the first one's.
    with contextlib.suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)


def fit_network(
    request: FitRequest,
    folder: Path,
    build: Callable[[FitRequest, Clock], Network],
    tuned: Recipe,
    paper: Recipe,
) -> Fitted:
    started = time.perf_counter()
    use_threads(request.threads)
    keras.utils.set_random_seed(request.seed)
    clock = Clock(request.time_limit, request.progress)
    network = build(request, clock)
    course = _Course(request, network, choose_recipe(request, tuned, paper), clock)
    course.run()
    seconds = time.perf_counter() - started
    export_onnx(network.scorer, folder)
    return Fitted(seconds, {"epochs": course.kept_epochs}, dict(course.curves), course.notes)


class _Course:
    """One network's way from its first step to its best state."""

    def __init__(self, request: FitRequest, network: Network, recipe: Recipe, clock: Clock) -> None:
        self.curves: dict[str, list[float]] = defaultdict(list)
        self.notes: list[Notice] = []
        self._request, self._recipe, self._clock = request, recipe, clock
        self._trainer = Trainer(network, recipe, request.train)
        self._epoch_steps = math.ceil(len(request.train.y) / recipe.batch_size)
        refit = request.validation is None
        epochs = request.chosen.get("epochs", recipe.max_epochs) if refit else recipe.max_epochs
        self._last_step = max(1, round(epochs * self._epoch_steps))
        self._step = self._kept_step = self._gain_step = 0
        self._kept = self._trainer.state()
        self._best_loss = self._gain_loss = math.inf
        self._validation_sums: Sums | None = None
        self._diverged = False

    @property
    def kept_epochs(self) -> float:
        return self._kept_step / self._epoch_steps

    def run(self) -> None:
        random = np.random.default_rng(self._request.seed)
        while self._run_epoch(random) and not self._settled():
            pass
        self._trainer.restore(self._kept)

    def _run_epoch(self, random: np.random.Generator) -> bool:
        """False when training ends in this epoch."""
        recipe = self._recipe
        batches = shuffled_batches(len(self._request.train.y), recipe.batch_size, random)
        batches = batches[: self._last_step - self._step]
        checks = round(len(batches) / recipe.check_steps) if recipe.check_steps else 1
        sums, going = Sums(), True
        for stretch in np.array_split(batches, max(1, checks)):
            calls = min(len(stretch), math.ceil(stretch.size / ROWS_PER_CALL))
            for part in np.array_split(stretch, calls):
                sums = sums.plus(self._trainer.learn(part))
                self._step += len(part)
                epoch = self._step / self._epoch_steps
                self._clock.report(f"epoch {epoch:.1f}, loss {sums.loss / sums.weight:.3f}")
                if self._clock.expired():
                    break
            if not (going := self._check()):
                break
        if self._diverged:
            return False
        self._record("", sums)
        if self._validation_sums is not None:
            self._record("validation_", self._validation_sums)
        return going

    def _check(self) -> bool:
        """Keep the present state if it is the best so far, and say whether to go on."""
        state, patience = self._trainer.state(), self._recipe.patience
        epoch = self._step / self._epoch_steps
        if not all(np.isfinite(weights).all() for weights in state):
            self._diverged = True
            self.notes.append(notice("diverged", epoch=math.ceil(epoch)))
            return False
        loss = None
        if self._request.validation is not None:
            self._validation_sums = self._trainer.measure(state, self._request.validation)
            loss = self._validation_sums.error / self._validation_sums.weight
        if loss is None or patience is None:
            self._kept, self._kept_step = state, self._step
        else:
            if loss < self._best_loss:
                self._kept, self._kept_step, self._best_loss = state, self._step, loss
            if loss < self._gain_loss - MIN_GAIN:
                self._gain_step, self._gain_loss = self._step, loss
            if self._step - self._gain_step >= patience:
                return False
        if self._step >= self._last_step:
            return False
        if self._clock.expired():
            self.notes.append(notice("time-limit", seconds=self._request.time_limit))
            return False
        return True

    def _settled(self) -> bool:
        losses = self.curves["loss"]
        if self._request.validation is None and "epochs" in self._request.chosen:
            return False
        return len(losses) > 1 and abs(losses[-1] - losses[-2]) < self._recipe.tolerance

    def _record(self, prefix: str, sums: Sums) -> None:
        self.curves[f"{prefix}loss"].append(sums.loss / sums.weight)
        self.curves[f"{prefix}accuracy"].append(sums.hits / sums.weight)
