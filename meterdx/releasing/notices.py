"""What people should know about the champion and about a run's own model."""

from datetime import datetime, timedelta

from meterdx.runs.card import Card
from meterdx.runs.releases import Decision, Releases
from meterdx.runs.results import Evaluation
from meterdx.runs.run import Run
from meterdx.wording import Notice, notice

# A lasting change is named for this long after it was followed.
CHANGE_NAMED = timedelta(days=7)


def about_the_champion(run: Run) -> list[Notice]:
    releases = Releases.load(run.workspace)
    card = Card.load(releases.run())
    named_from = (datetime.fromisoformat(run.manifest.started) - CHANGE_NAMED).isoformat()
    lines = [change.notice for change in releases.changes[-1:] if change.at >= named_from]
    if not card.beats_baseline:
        lines.append(notice("no-signal"))
    return lines + card.notes


def about_the_new_models(run: Run) -> list[Notice]:
    decision, lines = run.get(Decision), []
    if not decision.promoted and Releases.load(run.workspace).champion != run.id:
        lines.append(notice("held-back", reason=decision.reason))
    failures = run.get(Evaluation).failures.items()
    return lines + [notice("model-failed", model=model, cause=why) for model, why in failures]
