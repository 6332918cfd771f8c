"""What each study varies."""

from dataclasses import dataclass, field
from typing import Any, get_args

from meterdx.errors import InputError
from meterdx.models import registry
from meterdx.settings import Optimizer, ResamplingMethod
from meterdx.wording import N_


@dataclass(frozen=True)
class Variant:
    label: str
    changes: dict[str, Any] = field(default_factory=dict)
    shuffled: bool = False
    # Resample and then split. Synthetic rows are scored, so its scores forecast nothing.
    papers_order: bool = False


@dataclass(frozen=True)
class Design:
    question: str
    variants: list[Variant]
    models: list[str]
    # The models that the variants make a difference to.
    allowed: list[str]
    repeats: int = 1

    def choose_models(self, choice: str | None) -> list[str]:
        if choice is None:
            return registry.select(",".join(self.models))
        allowed = {*self.allowed, registry.BASELINE}
        asked = registry.select(choice)
        if choice not in ("all", "daily") and (unfit := sorted({*asked} - allowed)):
            raise InputError(
                f"This study does not apply to {', '.join(unfit)}. "
                f"Choose from: {', '.join(self.allowed)}."
            )
        return [name for name in asked if name in allowed]


PAPERS = registry.PAPER_MODELS
NETWORKS = [name for name, kind in registry.MODELS.items() if kind.neural]
PAPERS_MIX = {"resampling": {"method": "paper"}}

DESIGNS = {
    "compare": Design(
        N_("How do the models compare?"),
        [Variant("split first")],
        models=[*PAPERS, "linear", "trees"],
        allowed=registry.NAMES,
        repeats=5,
    ),
    "batch-size": Design(
        N_("Which batch size learns best?"),
        [
            Variant(str(size), {"training": {"batch_size": size}, **PAPERS_MIX})
            for size in (50, 100, 200, 300, 400, 500)
        ],
        models=["dbn-capsnet"],
        allowed=NETWORKS,
    ),
    "optimizer": Design(
        N_("Which optimizer learns best?"),
        [Variant(n, {"training": {"optimizer": n}, **PAPERS_MIX}) for n in get_args(Optimizer)],
        models=["dbn-capsnet"],
        allowed=NETWORKS,
    ),
    "resampling": Design(
        N_("Does resampling help?"),
        [Variant(name, {"resampling": {"method": name}}) for name in get_args(ResamplingMethod)],
        models=["dbn-mlp", "mlp"],
        allowed=PAPERS,
        repeats=5,
    ),
    "protocol": Design(
        N_("What does resampling before the split do to the scores?"),
        [
            Variant(
                f"{'papers order' if first else 'split first'}{', labels shuffled' * shuffled}",
                {"resampling": {"method": "none"}} if first else PAPERS_MIX,
                shuffled,
                papers_order=first,
            )
            for shuffled in (False, True)
            for first in (True, False)
        ],
        models=PAPERS,
        allowed=PAPERS,
    ),
}
