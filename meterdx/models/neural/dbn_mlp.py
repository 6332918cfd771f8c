"""DBN-MLP: pretrained RBMs under a perceptron, fine-tuned together (Electronics 12(4):932)."""

from pathlib import Path

from meterdx.models.contract import FitRequest, Fitted
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.course import fit_network
from meterdx.models.neural.dbn import pretrain_dbn
from meterdx.models.neural.mlp import PAPER, TUNED, hidden_width, perceptron
from meterdx.models.neural.network import Network


def build(request: FitRequest, clock: Clock) -> Network:
    widths = [hidden_width(request)] * request.training.dbn_layers
    return perceptron(request, pretrain_dbn(request.train.x, widths, request.seed, clock))


def fit(request: FitRequest, folder: Path) -> Fitted:
    return fit_network(request, folder, build, TUNED, PAPER)
