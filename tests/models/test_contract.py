"""What every model must do. Each is trained and released once, as the champion of easy data."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import meterdx
from meterdx.fitting.jobs import Job
from meterdx.fitting.trainer import stored_evidence
from meterdx.models.registry import BASELINE, MODELS
from meterdx.runs.results import Evaluation
from tests import pipeline
from tests.fleet import TYPES, easy_export, shuffled

FRESH_PROCESS = """
import sys, meterdx
meterdx.load(sys.argv[1]).diagnose(sys.argv[2]).write_parquet(sys.argv[3])
assert not {"tensorflow", "keras", "prefect", "sklearn", "lightgbm"} & set(sys.modules)
"""


def settings_for(name):
    return pipeline.settings_with(name, training={"max_epochs": 6}, resampling={"method": "paper"})


def chances(table):
    return table.select(f"p_{name}" for name in TYPES).to_numpy()


@pytest.fixture(scope="module", params=MODELS)
def trained(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    run = pipeline.released(root, easy_export(), settings_for(request.param))
    return request.param, run, meterdx.load(root)


def test_it_beats_the_baseline_on_easy_data_and_becomes_the_champion(trained):
    name, run, champion = trained
    assert champion.kind == name
    new = easy_export(200, seed=9, first=600)
    right = (champion.diagnose(new, reasons=False)["diagnosis"] == new["fault_type"]).mean()
    if name == BASELINE:
        assert right == (new["fault_type"] == TYPES[2]).mean()
    else:
        assert right > 0.85
        assert (
            pipeline.entry(run, name).scores.log_loss
            < pipeline.entry(run, BASELINE).scores.log_loss / 2
        )


def test_one_row_and_an_unseen_category_get_probabilities_that_sum_to_one(trained):
    champion = trained[2]
    rows = easy_export(20, seed=3).with_columns(manufacturer=pl.lit("never met"))
    many, one = chances(champion.diagnose(rows)), chances(champion.diagnose(rows[:1]))
    assert many.sum(axis=1) == pytest.approx(1, abs=1e-6)
    assert (many >= 0).all()
    assert one[0] == pytest.approx(many[0], abs=1e-5)


def test_a_new_process_gives_the_same_table_without_a_training_library(trained, tmp_path):
    champion = trained[2]
    export, out = tmp_path / "new.csv", tmp_path / "out.parquet"
    easy_export(10, seed=4).write_csv(export)
    command = [sys.executable, "-c", FRESH_PROCESS, champion.workspace.root, export, out]
    subprocess.run(command, check=True)
    assert pl.read_parquet(out).equals(champion.diagnose(export))


def test_the_same_seed_gives_the_same_probabilities(trained, tmp_path):
    name, run, _ = trained
    again = pipeline.evaluated(tmp_path, easy_export(), settings_for(name))
    first, second = (stored_evidence(Job(r, name), "test")[0] for r in (run, again))
    assert np.array_equal(first.evidence[name], second.evidence[name])


@pytest.mark.long
def test_with_shuffled_labels_every_model_scores_at_chance(tmp_path):
    run = pipeline.evaluated(tmp_path, shuffled(easy_export(1200)), settings_for("all"))
    guessing = pipeline.entry(run, BASELINE)
    assert len(run.get(Evaluation).entries) == len(MODELS) + 1
    for entry in run.get(Evaluation).entries.values():
        assert entry.scores.log_loss == pytest.approx(guessing.scores.log_loss, abs=0.04), (
            entry.model
        )
        assert entry.scores.macro_f1 < 0.42, entry.model
        assert entry.notes or entry.model == BASELINE
    assert not run.get(Evaluation).beats_baseline
