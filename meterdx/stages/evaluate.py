"""The leaderboard. Validation rows blend, tune and rank; test rows only report."""

from dataclasses import asdict

import numpy as np

from meterdx.errors import MeterdxError
from meterdx.fitting.trainer import PROBABILITIES
from meterdx.models.registry import BASELINE, BLEND, MODELS
from meterdx.runs.run import TRIAL, Run, Summary, stage
from meterdx.scoring import metrics
from meterdx.scoring.blend import fit_blend, mix
from meterdx.scoring.decision import Rule
from meterdx.scoring.probability import Array
from meterdx.stages.train import model_folder

SCORES = ("accuracy", "macro_f1", "log_loss")
COSTS = ("train_seconds", "cpu_percent", "peak_rss_mb", "model_bytes", "rows_per_second")


@stage
def evaluate(run: Run, *, failures: dict[str, str], incumbent: str | None = None) -> Summary:
    """`failures` says why each model that failed did so. `incumbent` is the champion's kind."""
    asked = [name for name in run.manifest["models"] if name != BLEND]
    trained = {name: run[f"train-{TRIAL}-{name}"] for name in asked if name not in failures}
    if BASELINE in failures or (failures and len(trained) == 1):
        causes = "".join(f"\n  {name}: {cause}" for name, cause in failures.items())
        raise MeterdxError(f"No usable model was trained.{causes}")
    stored = {n: dict(np.load(model_folder(run, TRIAL, n) / PROBABILITIES)) for n in trained}
    validation = {name: each["validation"] for name, each in stored.items()}
    test = {name: each["test"] for name, each in stored.items()}
    truth, test_truth = stored[BASELINE]["validation_types"], stored[BASELINE]["test_types"]

    members = {name: {name: 1.0} for name in trained}
    if BLEND in run.manifest["models"]:
        cheap = [name for name in trained if not MODELS[name].from_papers]
        members[BLEND] = fit_blend(validation, truth, cheap)
        validation[BLEND], test[BLEND] = mix(members[BLEND], validation), mix(members[BLEND], test)
        trained[BLEND] = _blend_costs([trained[name] for name in members[BLEND]])

    losses = {name: metrics.losses(each, truth) for name, each in validation.items()}
    board = []
    for name in sorted(losses, key=lambda name: losses[name].mean()):
        entry = {"model": name, "status": "ok", "members": members[name]}
        entry |= _judge(run, name, (validation[name], truth), (test[name], test_truth))
        entry |= {key: trained[name].get(key) for key in (*COSTS, "resampling", "tried", "curves")}
        entry["validation_loss"] = float(losses[name].mean())
        entry["beats_baseline"] = metrics.beyond_noise(losses[BASELINE] - losses[name])
        entry["notes"] = [*trained[name].get("notes", []), *_warnings(entry)]
        board.append(entry)

    best = board[0]["model"]
    stays = incumbent in losses and not metrics.beyond_noise(losses[incumbent] - losses[best])
    chosen = incumbent if incumbent and stays else best
    guessing, learned = (metrics.losses(test[n], test_truth) for n in (BASELINE, chosen))
    board += [
        {"model": name, "status": "failed", "notes": [cause], **dict.fromkeys(SCORES + COSTS)}
        for name, cause in failures.items()
    ]
    return {
        "leaderboard": board,
        "best": best,
        "chosen": chosen,
        "beats_baseline": metrics.beyond_noise(guessing - learned),
    }


def chosen_entry(evaluation: Summary) -> Summary:
    board: list[Summary] = evaluation["leaderboard"]
    return next(entry for entry in board if entry["model"] == evaluation["chosen"])


def _judge(
    run: Run, name: str, validation: tuple[Array, Array], test: tuple[Array, Array]
) -> Summary:
    settings = run.settings.diagnosis
    if name == BASELINE:
        settings = settings.model_copy(update={"objective": "accuracy"})
    rule = Rule.fit(*validation, settings)
    probabilities, types = test
    sets = rule.candidates(probabilities)
    return metrics.summarise(
        probabilities, rule.diagnose(probabilities), types, run.settings.seed
    ) | {
        "coverage": metrics.coverage(sets, types),
        "rule": asdict(rule),
        "association": metrics.mean_and_error(metrics.association(*validation)),
    }


def _blend_costs(members: list[Summary]) -> Summary:
    seconds = [each["train_seconds"] for each in members]
    return {
        "train_seconds": sum(seconds),
        "cpu_percent": float(np.average([each["cpu_percent"] for each in members], None, seconds)),
        "peak_rss_mb": max(each["peak_rss_mb"] for each in members),
        "model_bytes": sum(each["model_bytes"] for each in members),
        "rows_per_second": 1 / sum(1 / each["rows_per_second"] for each in members),
    }


def _warnings(entry: Summary) -> list[str]:
    if entry["model"] == BASELINE:
        return []
    if np.count_nonzero(np.sum(entry["confusion"], axis=0)) == 1:
        return ["Gives one fault type for every test row."]
    return [] if entry["beats_baseline"] else ["No better than the fault types' shares alone."]
