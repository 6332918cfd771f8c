"""The models by name. Adding one is a module that follows `contract`, and a line here."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from meterdx.errors import InputError
from meterdx.schema import View

BASELINE = "baseline"
BLEND = "blend"


@dataclass(frozen=True)
class Kind:
    module: str
    view: View
    # Defaults for the settings of the same names.
    time_limit: float
    max_rows: int
    daily: bool = False
    # Its scores are log odds, not margins or lengths.
    log_odds: bool = True

    @property
    def from_papers(self) -> bool:
        return self.view == "paper"

    @property
    def quick(self) -> bool:
        """Whether there is time to try more than one resampling."""
        return self.time_limit <= 60

    @property
    def neural(self) -> bool:
        return self.module.startswith("neural.")


# Slowest first, which is the best order to start them in.
MODELS = {
    "capsnet": Kind("neural.capsnet", "paper", 300, 30_000, log_odds=False),
    "dbn-capsnet": Kind("neural.dbn_capsnet", "paper", 240, 30_000, log_odds=False),
    "cnn": Kind("neural.cnn", "paper", 180, 30_000),
    "svm": Kind("svm", "paper", 120, 30_000, log_odds=False),
    "trees": Kind("trees", "wide", 240, 300_000, daily=True),
    "dbn-mlp": Kind("neural.dbn_mlp", "paper", 60, 30_000, daily=True),
    "linear": Kind("linear", "codes", 240, 1_000_000, daily=True),
    BASELINE: Kind("baseline", "codes", 60, 10**9, daily=True),
    "mlp": Kind("neural.mlp", "paper", 60, 30_000),
}
NAMES = [*MODELS, BLEND]
PAPER_MODELS = [name for name, kind in MODELS.items() if kind.from_papers]


def select(choice: str, champion: Iterable[str] = ()) -> list[str]:
    """The models that `daily`, `all` or `a,b` stands for. `daily` includes the champion's."""
    groups = {
        "daily": [*(name for name, kind in MODELS.items() if kind.daily), BLEND, *champion],
        "all": NAMES,
    }
    wanted = {BASELINE}
    for word in choice.lower().replace(",", " ").split() or [""]:
        if word not in (*groups, *NAMES):
            nearest = difflib.get_close_matches(word, [*groups, *NAMES], n=1, cutoff=0)[0]
            raise InputError(
                f"There is no model '{word}'; the nearest is '{nearest}'. "
                f"Choose daily, all, or some of: {', '.join(NAMES)}."
            )
        wanted.update(groups.get(word, [word]))
    if wanted == {BASELINE, BLEND}:
        wanted.update(groups["daily"])
    return [name for name in NAMES if name in wanted]
