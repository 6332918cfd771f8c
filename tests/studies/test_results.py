import re

import polars as pl

from meterdx.fitting.jobs import Job
from meterdx.runs.results import Resampled
from meterdx.runs.run import TRIAL
from meterdx.stages.train import train_here
from meterdx.studies import results, trials
from meterdx.workspace import Workspace
from tests import pipeline
from tests.fleet import easy_export


def test_the_page_gives_the_winner_the_screened_out_types_and_the_resampled_counts(tmp_path):
    rare = pl.when(pl.int_range(pl.len()) < 7).then(pl.lit("lightning")).otherwise("fault_type")
    export = tmp_path / "export.csv"
    easy_export(300, noise=0.5).with_columns(fault_type=rare).write_csv(export)
    workspace, settings = Workspace.create(tmp_path), pipeline.settings_with()
    study = trials.plan(workspace, "resampling", [export], settings, "svm", 1, None)
    entries = []
    for trial in study.trials:
        trials.set_up(study, trial)
        for name in study.models:
            train_here(Job(trial.run, name))
        entries += trials.score(trial, {})
    [verdict] = results.write_results(study, entries)["verdicts"]
    page = (study.folder / "report.html").read_text("utf-8").partition("<script>")[0]
    text = " ".join(re.sub("<[^>]+>", " ", page).split())

    best, second, *_ = sorted((e["macro_f1"] for e in entries if e["model"] == "svm"), reverse=True)
    assert f"{best:.3f}, is that of {verdict['winner']} . It is {best - second:.3f} ahead" in text
    assert "That could be noise" in text
    assert "their 7 faults: lightning (7)" in text
    counts = study.trials[-1].run.get(Resampled, TRIAL)
    assert f"battery {counts.before[0]} {counts.after[0]}" in text
