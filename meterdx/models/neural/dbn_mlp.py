"""DBN-MLP: pretrained RBMs under a perceptron, fine-tuned together (Electronics 12(4):932)."""

from pathlib import Path

from meterdx.models.contract import Fitted, Lesson
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.dbn import pretrain_dbn
from meterdx.models.neural.mlp import PAPER, TUNED, hidden_width, perceptron
from meterdx.models.neural.network import Network
from meterdx.models.neural.training import fit_network


def build(lesson: Lesson, clock: Clock) -> Network:
    widths = [hidden_width(lesson)] * lesson.training.dbn_layers
    return perceptron(lesson, pretrain_dbn(lesson.train.x, widths, lesson.seed, clock))


def fit(lesson: Lesson, folder: Path) -> Fitted:
    return fit_network(lesson, folder, build, TUNED, PAPER)
