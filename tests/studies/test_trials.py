import pytest

from meterdx.fitting.jobs import Job
from meterdx.stages.train import train_here
from meterdx.studies import results, trials
from meterdx.studies.designs import DESIGNS
from meterdx.workspace import Workspace
from tests import pipeline
from tests.fleet import easy_export


def planned(tmp_path, name, models=None, **counts):
    easy_export(400, noise=0.5).write_csv(tmp_path / "export.csv")
    counts = {"repeats": None, "folds": None} | counts
    workspace, settings = Workspace.create(tmp_path), pipeline.settings_with()
    return trials.plan(workspace, name, [tmp_path / "export.csv"], settings, models, **counts)


def carried_out(study):
    entries = []
    for trial in study.trials:
        trials.set_up(study, trial)
        for name in study.models:
            train_here(Job(trial.run, name))
        entries += trials.score(trial, {})
    return entries, results.write_results(study, entries)


def test_the_sweeps_are_the_papers(tmp_path):
    sizes = [t.settings.training.batch_size for t in planned(tmp_path, "batch-size").trials]
    assert sizes == [50, 100, 200, 300, 400, 500]
    assert len({t.settings.training.optimizer for t in planned(tmp_path, "optimizer").trials}) == 6
    assert len(planned(tmp_path, "compare").trials) == 5


def test_folds_give_a_median_a_mean_and_a_spread(tmp_path):
    entries, summary = carried_out(planned(tmp_path, "compare", "linear", folds=3))
    scores = sorted(e["accuracy"] for e in entries if e["model"] == "linear")
    row = next(row for row in summary["summary"] if row["model"] == "linear")
    assert (row["accuracy_median"], row["accuracy_mean"]) == pytest.approx(
        (scores[1], sum(scores) / 3)
    )
    assert row["accuracy_sd"] > 0
    assert sum(sum(map(sum, e["confusion"])) for e in entries if e["model"] == "linear") == 400


def test_each_resampling_method_teaches_something_else(tmp_path):
    entries, _ = carried_out(planned(tmp_path, "resampling", "svm", repeats=1))
    losses = {e["resampling"]: e["log_loss"] for e in entries if e["model"] == "svm"}
    assert [*losses] == [variant.label for variant in DESIGNS["resampling"].variants]
    assert len({*losses.values()}) == 4
