"""Makes the refitted models a candidate, tries it in a fresh process, and lets the gate decide."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.diagnosis.predictor import Predictor
from meterdx.errors import InputError, MeterdxError
from meterdx.models.registry import MODELS
from meterdx.releasing import gate
from meterdx.runs.releases import CARD, Releases
from meterdx.runs.run import CANDIDATE, TRIAL, Run, Summary, list_runs, stage
from meterdx.scoring.decision import Rule
from meterdx.stages.evaluate import SCORES, chosen_entry
from meterdx.stages.prepare import read
from meterdx.system.isolation import ProcessError, run_isolated
from meterdx.system.storage import write_json
from meterdx.workspace import Workspace

PROBE_ROWS = 200
RECENT_ROWS = 2000


@stage
def release(run: Run, *, workspace: Workspace) -> Summary:
    releases = Releases.load(workspace)
    # The process may have died between the decision and this stage's summary.
    decision = next((each for each in releases.log if each["run"] == run.id), None)
    if not decision:
        write_json(run.folder / CANDIDATE / CARD, _card(run))
        _try_out(run)
        _aim_rule(run)
        verdict = gate.judge(run, releases)
        action = "promoted" if verdict.promote else "held back"
        decision = releases.record(action, run.id, verdict.reason, audit=verdict.audit)
    return decision | {"promoted": decision["action"] == "promoted"}


def promote(workspace: Workspace, wanted: str) -> Summary:
    """Make a run the champion by hand. `wanted` is its id, or the id's leading number."""
    releases = Releases.load(workspace)
    ids = [run.id for run in list_runs(workspace) if releases.can_serve(run.id)]
    found = [each for each in ids if wanted.zfill(5) in (each, each.partition("-")[0])]
    if not found:
        choices = f"These have one: {', '.join(ids[-10:])}." if ids else "None has yet."
        raise InputError(f"There is no run '{wanted}' with a model to release. {choices}")
    _try_out(releases.run(found[0]))
    return releases.record("promoted", found[0], "Chosen by hand.", by_hand=True)


def rollback(workspace: Workspace) -> Summary:
    releases = Releases.load(workspace)
    target = releases.rollback_target()
    _try_out(releases.run(target))
    reason = "Chosen by hand. It stays the champion until `meterdx promote RUN`."
    return releases.record("rolled back", target, reason, by_hand=True)


def _card(run: Run) -> Summary:
    entry = chosen_entry(run["evaluate"])
    encoding = run[f"encode-{CANDIDATE}"]
    dated = pl.read_parquet(run.records, columns=[schema.OPERATION_DATE], glob=False).count().item()
    return {
        "run": run.id,
        "kind": entry["model"],
        "models": sorted({entry["model"], *entry["members"]}),
        "members": {
            name: {
                "weight": weight,
                "view": MODELS[name].view,
                "calibration": run[f"train-{TRIAL}-{name}"]["calibration"],
                "mixes": run[f"train-{CANDIDATE}-{name}"]["mixes"],
            }
            for name, weight in entry["members"].items()
        },
        "fault_types": list(run["screen"]["fault_types"]),
        "columns": [*encoding["levels"], *encoding["numeric"], *[schema.OPERATION_DATE][:dated]],
        "rule": entry["rule"],
        "association": entry["association"],
        "records": encoding["train"],
        "scores": {name: entry[name] for name in SCORES},
        "beats_baseline": run["evaluate"]["beats_baseline"],
        "simulated": run.manifest["simulated"],
    }


def _aim_rule(run: Run) -> None:
    """The trial's rule suits the trial's probabilities. The refit may know types that it didn't."""
    predictor = Predictor(run)
    own = predictor.probabilities(read(run, "screened").tail(RECENT_ROWS))
    rule = replace(
        Rule.aiming(own, own, run.settings.diagnosis), threshold=predictor.rule.threshold
    )
    write_json(run.folder / CANDIDATE / CARD, predictor.card | {"rule": asdict(rule)})


def _try_out(run: Run) -> None:
    log = run.folder / CANDIDATE / "probe.log"
    try:
        run_isolated(f"{__name__}:probe", {"folder": str(run.folder)}, log=log, deadline=300)
    except ProcessError as error:
        raise MeterdxError(
            f"The model of run {run.id} does not work in a fresh process, so the champion stays "
            f"as it is: {error}"
        ) from None


def probe(folder: str) -> Summary:
    run = Run(Path(folder))
    records = pl.scan_parquet(run.records, glob=False).head(PROBE_ROWS).collect()
    probabilities = Predictor(run).probabilities(records)
    if not np.allclose(probabilities.sum(axis=1), 1):
        raise ValueError("its probabilities do not add up to 1")
    return {"rows": len(probabilities)}
