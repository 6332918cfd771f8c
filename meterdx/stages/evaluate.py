"""Ranks the models that were trained, and chooses the one to refit."""

from meterdx.fitting.comparison import compare
from meterdx.releasing.incumbent import incumbent
from meterdx.runs.results import Evaluation
from meterdx.runs.run import Run


def evaluate(run: Run, failures: dict[str, str]) -> Evaluation:
    champion = incumbent(run.workspace, forced=run.manifest.forced)
    kind = champion.card.kind if champion else None
    return run.find(Evaluation) or run.keep(compare(run, failures, kind))
