"""What a model is given, and what it must leave behind.

A model is a module with one function, `fit(request, folder) -> Fitted`. It writes the trained model
into `folder` as `model.onnx`: one float32 input of shape (rows, features) and one output of shape
(rows, fault types). A higher score means a likelier type; `scoring.calibration` turns scores into
probabilities, so logits, capsule lengths and SVM margins all serve.

A model whose scores are a sum may also write `contributions/model.onnx`, with the same input and an
output of shape (rows, (attributes + 1) x fault types): what each attribute adds to each score,
beside a typical record, and then the rest of the score. One pass gives a diagnosis and its reasons.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from meterdx.settings import Training
from meterdx.wording import Notice

MODEL_FILE = "model.onnx"
CONTRIBUTIONS = "contributions"

Floats = NDArray[np.float32]
Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Examples:
    x: Floats  # (rows, features)
    y: Labels  # (rows,), fault type numbers; a type may have no rows
    weight: Floats  # (rows,), with mean 1
    # (rows, fault types): added to the scores while learning, and left out of the stored model.
    # It says which types could have been confirmed by now. A model without a date may ignore it.
    offset: Floats | None = None

    def __getitem__(self, rows: slice) -> Examples:
        offset = None if self.offset is None else self.offset[rows]
        return Examples(self.x[rows], self.y[rows], self.weight[rows], offset)


@dataclass(frozen=True)
class FitRequest:
    train: Examples
    # Real rows for early stopping, weighted to the training rows' mix of types. None in a refit.
    validation: Examples | None
    classes: int
    # The first `one_hot` features are 0/1 (fractions after SMOTE). The rest are numbers in [0, 1].
    one_hot: int
    training: Training
    seed: int
    threads: int
    # Seconds to learn in. At the limit a model keeps its best state so far.
    time_limit: float
    # In a refit, the first fit's `Fitted.chosen`.
    chosen: dict[str, float] = field(default_factory=dict)
    progress: Callable[[str], None] = lambda _: None
    # In the codes view, the number of levels in each of the leading columns.
    levels: tuple[int, ...] = ()
    # The last `text` features are log odds from texts: for each text column, one per fault type.
    text: int = 0
    # (features, attributes), 1 where a feature was made from an attribute. None if no reasons
    # will be asked of this fit.
    sources: Floats | None = None

    @property
    def text_sum(self) -> Floats:
        """(features, fault types): `x @ text_sum` is what the texts say together."""
        table = np.zeros((self.train.x.shape[1], self.classes), np.float32)
        table[
            len(table) - self.text + np.arange(self.text), np.arange(self.text) % self.classes
        ] = 1
        return table

    def head_start(self, rows: Examples) -> Floats:
        """What is known before a model learns: the rows' offset, and what their texts say."""
        first = rows.x.shape[1] - self.text
        said = rows.x[:, first:] @ self.text_sum[first:]
        return said if rows.offset is None else said + rows.offset


@dataclass(frozen=True)
class Fitted:
    # Seconds of learning, pretraining included, imports and export aside.
    seconds: float
    # What validation decided, such as the number of epochs.
    chosen: dict[str, float] = field(default_factory=dict)
    # Values per epoch, under "loss", "validation_loss", "accuracy" and "validation_accuracy".
    curves: dict[str, list[float]] = field(default_factory=dict)
    # For the leaderboard, such as a time limit that was reached.
    notes: list[Notice] = field(default_factory=list)
