"""How a network is trained: its own defaults, the preset, and the user's settings on top."""

import math
from dataclasses import dataclass, replace

import keras

from meterdx.models.contract import FitRequest
from meterdx.settings import Optimizer

# Each optimizer's default rate, as a multiple of the rate that suits Adam.
RATE_FACTORS: dict[Optimizer, float] = {
    "adam": 1,
    "adamax": 2,
    "rmsprop": 0.5,
    "sgd": 10,
    "adagrad": 30,
    "adadelta": 300,
}
# A small table gets small batches, so that an epoch still holds this many updates.
MIN_STEPS_PER_EPOCH = 16


@dataclass(frozen=True)
class Recipe:
    batch_size: int
    learning_rate: float
    max_epochs: float
    # Rows learned in all, repeats included. This bounds the cost whatever the history's size.
    max_rows: float = math.inf
    optimizer: Optimizer = "adam"
    # Share of each kernel that one step removes.
    decay: float = 0
    # Steps over which weights are averaged. The average is what is validated and stored.
    averaging: int = 0
    # Steps over which the rate rises from zero.
    warmup: int = 0
    # Stop after this many steps without a better validation loss. None: keep the last state.
    patience: int | None = None
    # Validate after this many steps, as well as after each epoch.
    check_steps: int | None = None
    # Stop when the training loss of an epoch moves less than this.
    tolerance: float = 0

    def make_optimizer(self) -> keras.optimizers.Optimizer:
        rate = self.learning_rate
        # Keras multiplies its weight decay by the rate.
        config = {"learning_rate": rate, "weight_decay": self.decay / rate or None}
        if self.optimizer == "sgd":
            config["momentum"] = 0.9
        optimizer = keras.optimizers.get({"class_name": self.optimizer, "config": config})
        optimizer.exclude_from_weight_decay(var_names=["bias"])
        if self.warmup:
            rise = keras.optimizers.schedules.PolynomialDecay
            optimizer.learning_rate = rise(rate / self.warmup, self.warmup - 1, rate)
        return optimizer


def choose_recipe(request: FitRequest, tuned: Recipe, paper: Recipe) -> Recipe:
    wanted, rows = request.training, len(request.train.y)
    recipe = paper if wanted.preset == "paper" else tuned
    optimizer = wanted.optimizer or recipe.optimizer
    batch_size, rate = recipe.batch_size, recipe.learning_rate
    if wanted.preset == "tuned":
        batch_size = min(batch_size, max(8, math.ceil(rows / MIN_STEPS_PER_EPOCH)))
        rate *= RATE_FACTORS[optimizer]
    return replace(
        recipe,
        optimizer=optimizer,
        batch_size=min(wanted.batch_size or batch_size, rows),
        learning_rate=wanted.learning_rate or rate,
        max_epochs=wanted.max_epochs or min(recipe.max_epochs, recipe.max_rows / rows),
    )
