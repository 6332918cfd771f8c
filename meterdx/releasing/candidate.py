"""Makes the refitted models one thing to release: calibration, current mix, rule and candidates."""

from dataclasses import replace

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.diagnosis.predictor import Predictor
from meterdx.fitting.jobs import Job, most_sharpness
from meterdx.fitting.parts import Part
from meterdx.fitting.trainer import stored_evidence
from meterdx.models.registry import BASELINE, MODELS
from meterdx.releasing.out_of_time import OutOfTime
from meterdx.runs.card import Card, Member
from meterdx.runs.results import Evaluation, RefitPlan, Refitted, Screened, Trained
from meterdx.runs.run import CANDIDATE, Run
from meterdx.scoring.blend import Believed, Blend, Predictions, mix
from meterdx.scoring.decision import Rule
from meterdx.wording import notice

# Of the confirmed and of the open faults each.
RULE_ROWS = 1500


def assemble(run: Run) -> Card:
    evaluation = run.get(Evaluation)
    entry, names = evaluation.candidate, list(evaluation.candidate.members)
    refits = {name: run.get(Refitted, name) for name in names}
    columns = [*run.kinds.features]
    if pl.read_parquet(run.records, columns=[schema.OPERATION_DATE], glob=False).count().item():
        columns.append(schema.OPERATION_DATE)

    carried = run.get(RefitPlan).carried
    out_of_time = OutOfTime.load(run, names) if carried else OutOfTime.of_windows(run, names)
    types, offset = Part.labels(run.folder / CANDIDATE, out_of_time.rows)
    past = Predictions(out_of_time.evidence, types, offset)
    believed = {
        name: Believed.fit(past, name, most_sharpness(name, run.get(Trained, name).resampling))
        for name in names
    }
    own = {name: stored_evidence(Job(run, name, CANDIDATE), "train")[0] for name in names}
    recent = replace(own[names[0]], evidence={name: own[name].evidence[name] for name in names})
    blend = Blend.fit(believed, past, recent, dated=run.settings.split.method == "date")
    on_past = mix(blend.weights, {name: each.probabilities for name, each in believed.items()})
    out_of_time.save(run, columns, on_past)

    card = Card(
        run=run.id,
        kind=entry.model,
        members={name: Member(MODELS[name].view, each.taught) for name, each in refits.items()},
        blend=blend,
        rule=Rule([], []),
        fault_types=list(run.get(Screened).fault_types),
        columns=columns,
        records=run.get(Screened).kept,
        scores={name: getattr(entry.scores, name) for name in ("accuracy", "macro_f1", "log_loss")},
        association=entry.association,
        beats_baseline=evaluation.beats_baseline,
        simulated=run.manifest.simulated,
        conventions=run.manifest.conventions,
        since=run.manifest.since,
        notes=[
            notice("refit-note", model=name, note=note)
            for name, each in refits.items()
            for note in each.notes
            if note.code != "sampled"
        ],
    )
    served = Predictor(run, card).probabilities(todays_faults(run))
    rule = Rule.fit(served, on_past, types, past.weight, run.settings.diagnosis)
    # A floor is the same on every row, so a threshold just above it would drop that type from all.
    large = [floor for floor in blend.floor if floor > 1 - run.settings.diagnosis.coverage]
    rule = replace(rule, threshold=min([rule.threshold, *large]))
    said = np.unique(rule.diagnose(served))
    if len(said) == 1 and entry.model != BASELINE:
        card.notes.append(notice("same-diagnosis", fault_type=card.fault_types[said[0]]))
    return replace(card, rule=rule)


def todays_faults(run: Run) -> pl.DataFrame:
    """The newest faults, confirmed and open, as if they had all come on the last day."""
    records = run.table("records")
    newest = pl.col(schema.FAULT_DATE).rank("ordinal", descending=True) <= RULE_ROWS
    records = records.filter(newest.over(pl.col(schema.FAULT_TYPE).is_null()))
    return records.with_columns(pl.col(schema.FAULT_DATE).max())
