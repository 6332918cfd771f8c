"""The leaderboard. Validation rows calibrate, blend and rank; test rows only report."""

import numpy as np

from meterdx.errors import MeterdxError
from meterdx.features.sampling import evenly
from meterdx.fitting.jobs import Job, most_sharpness
from meterdx.fitting.parts import PartName
from meterdx.fitting.trainer import stored_evidence
from meterdx.models.registry import BASELINE, BLEND, MODELS
from meterdx.runs.results import Cost, Entry, Evaluation, Trained
from meterdx.runs.run import Run
from meterdx.scoring import metrics
from meterdx.scoring.blend import Believed, Blend, Predictions, among_confirmed, choose_members, mix
from meterdx.scoring.decision import Rule
from meterdx.scoring.probability import Array
from meterdx.wording import Notice, notice

RULE_ROWS = 3000


def compare(run: Run, failures: dict[str, str], incumbent: str | None) -> Evaluation:
    """`failures` says why each model that failed did so. `incumbent` is the champion's kind."""
    names = [name for name in run.manifest.models if name != BLEND and name not in failures]
    if BASELINE in failures or (failures and len(names) == 1):
        causes = "".join(f"\n  {name}: {cause}" for name, cause in failures.items())
        raise MeterdxError(f"No usable model was trained.{causes}")
    trained = {name: run.get(Trained, name) for name in names}
    validation, test = (_predictions(run, names, part) for part in ("validation", "test"))
    believed = {
        name: Believed.fit(validation, name, most_sharpness(name, each.resampling))
        for name, each in trained.items()
    }
    on_validation = {name: each.probabilities for name, each in believed.items()}
    members = {name: [name] for name in names}
    if BLEND in run.manifest.models:
        learners = {name: each for name, each in on_validation.items() if name != BASELINE}
        cheap = [name for name in names if not MODELS[name].from_papers]
        members[BLEND] = choose_members(learners, validation, cheap)

    dated = run.settings.split.method == "date"
    blends = {
        name: Blend.fit({m: believed[m] for m in own}, validation, validation, dated=dated)
        for name, own in members.items()
    }
    on_validation = {name: mix(blend.weights, on_validation) for name, blend in blends.items()}
    losses = {name: metrics.losses(each, validation.types) for name, each in on_validation.items()}

    entries = {}
    for name in sorted(losses, key=lambda name: losses[name].mean()):
        scores = _score(run, name, blends[name], on_validation[name], validation, test)
        better = metrics.beyond_noise(losses[BASELINE] - losses[name])
        association = metrics.association(on_validation[name], validation.types)
        own = trained.get(name)
        entries[name] = Entry(
            model=name,
            members=blends[name].weights,
            validation_loss=float(losses[name].mean()),
            association=metrics.mean_and_error(association),
            beats_baseline=better,
            scores=scores,
            cost=_together([trained[member].cost for member in members[name]]),
            notes=[*(own.notes if own else []), *_warnings(name, scores, better)],
            resampling=own.resampling if own else None,
            curves=own.curves if own else {},
        )

    # A blend is the safer bet on few rows, so it stands until another model is surely better.
    best = next(iter(entries))
    favourite = incumbent if incumbent in losses else BLEND if BLEND in losses else best
    chosen = best if metrics.beyond_noise(losses[favourite] - losses[best]) else favourite
    guessing, learned = (
        metrics.losses(_on_test(blends[name], test), test.types) for name in (BASELINE, chosen)
    )
    return Evaluation(entries, failures, chosen, metrics.beyond_noise(guessing - learned))


def _predictions(run: Run, names: list[str], part: PartName) -> Predictions:
    each = [stored_evidence(Job(run, name), part)[0] for name in names]
    evidence = {name: own.evidence[name] for name, own in zip(names, each, strict=True)}
    return Predictions(evidence, each[0].types, each[0].offset)


def _on_test(blend: Blend, test: Predictions) -> Array:
    return among_confirmed(blend.probabilities(test.evidence), test.offset)


def _score(
    run: Run, name: str, blend: Blend, past: Array, validation: Predictions, test: Predictions
) -> metrics.Scores:
    settings = run.settings.diagnosis
    if name == BASELINE:
        settings = settings.model_copy(update={"objective": "accuracy"})
    rows = evenly(len(past), RULE_ROWS)
    own = blend.probabilities({member: each[rows] for member, each in validation.evidence.items()})
    rule = Rule.fit(own, past, validation.types, validation.weight, settings)
    said = _on_test(blend, test)
    diagnoses, sets = rule.diagnose(said), rule.candidates(said)
    return metrics.summarise(said, diagnoses, sets, test.types, run.settings.seed)


def _together(costs: list[Cost]) -> Cost:
    seconds = [each.train_seconds for each in costs]
    return Cost(
        train_seconds=sum(seconds),
        model_bytes=sum(each.model_bytes for each in costs),
        rows_per_second=1 / sum(1 / each.rows_per_second for each in costs),
        cpu_percent=float(np.average([each.cpu_percent for each in costs], None, seconds)),
        peak_rss_mb=max(each.peak_rss_mb for each in costs),
    )


def _warnings(name: str, scores: metrics.Scores, beats_baseline: bool) -> list[Notice]:
    if name == BASELINE:
        return []
    if np.count_nonzero(np.sum(scores.confusion, axis=0)) == 1:
        return [notice("one-answer")]
    return [] if beats_baseline else [notice("no-better")]
