import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterdx.errors import MeterdxError
from meterdx.fitting import splits
from meterdx.fitting.jobs import Job
from meterdx.runs.results import Cleaned, Divided, Evaluation, Resampled, Screened
from meterdx.runs.run import TRIAL
from meterdx.settings import Split
from meterdx.stages.evaluate import evaluate
from meterdx.stages.train import train_here
from meterdx.wording import words
from tests import pipeline
from tests.fleet import TYPES, easy_export, opened, shuffled
from tests.pipeline import settings_with


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(0, 12), min_size=3).filter(lambda days: len(set(days)) >= 3))
def test_the_parts_follow_one_another_and_share_no_day(days):
    days = np.sort(days)
    parts = splits.by_date(days, Split())
    train, validation, test = (days[parts == part] for part in range(3))
    assert train.max() < validation.min() <= validation.max() < test.min()


def test_folds_test_every_row_once_and_keep_the_mix():
    types = np.repeat([0, 1], [20, 80])
    tested = [splits.at_random(types, Split(test_share=0.2, fold=k), 0) == 2 for k in range(5)]
    assert (np.sum(tested, axis=0) == 1).all()
    assert all(np.bincount(types[fold]).tolist() == [4, 16] for fold in tested)


def test_no_test_row_shapes_a_model_its_calibration_the_blend_or_the_choice(tmp_path):
    export, settings = easy_export(800, noise=0.5), settings_with("linear,trees,svm,blend")
    first = pipeline.evaluated(tmp_path / "a", export, settings)
    start = 800 - first.get(Divided).test.rows
    spoiled = shuffled(export[start:]).with_columns(manufacturer=pl.lit("only in the test rows"))
    second = pipeline.evaluated(tmp_path / "b", pl.concat([export[:start], spoiled]), settings)

    def decided(run):
        entries = run.get(Evaluation).entries.values()
        return [(e.model, e.members, e.validation_loss, e.association) for e in entries]

    assert decided(first) == decided(second)
    assert first.get(Evaluation).chosen == second.get(Evaluation).chosen
    assert (
        pipeline.entry(first, "linear").scores.log_loss
        < pipeline.entry(second, "linear").scores.log_loss
    )
    resampled = first.get(Resampled, TRIAL)
    assert resampled.before == first.get(Divided).train.counts != resampled.after
    scored = np.sum(pipeline.entry(first, "svm").scores.confusion, axis=1)
    assert scored.tolist() == first.get(Divided).test.counts


def test_a_type_with_exactly_the_least_records_stays_and_rarer_ones_are_named(tmp_path):
    labels = ["kept"] * 100 + ["rare"] * 99 + ["common"] * 201
    export = shuffled(easy_export(400).with_columns(fault_type=pl.Series(labels)))
    run = pipeline.prepared(tmp_path, export, settings_with(least=100))
    assert run.get(Screened).fault_types == {"kept": 100, "common": 201}
    assert run.get(Screened).screened_out == {"rare": 99}


def test_clean_counts_every_row_that_it_leaves_out(tmp_path):
    export = easy_export(300)
    early = export[:4].with_columns(operation_date=pl.date(2025, 1, 1))
    blank = export[4:7].with_columns(manufacturer=pl.lit(None, pl.String))
    export = pl.concat([early, blank, opened(export[7:9]), export[9:]])
    run = pipeline.prepared(tmp_path, export, settings_with(training={"preset": "paper"}))
    assert (run.get(Cleaned).open, run.get(Cleaned).kept) == (2, 291)
    assert sorted(run.get(Cleaned).dropped.values()) == [3, 4]


def test_one_fault_type_is_too_few(tmp_path):
    with pytest.raises(MeterdxError, match=r"at least two fault types.*clock \(300\)"):
        pipeline.prepared(
            tmp_path, easy_export(300).with_columns(fault_type=pl.lit("clock")), settings_with()
        )


@pytest.mark.parametrize("rows", [slice(0, 40), slice(470, 510), slice(560, 600)])
def test_a_type_on_one_side_of_the_split_only_is_no_trouble(tmp_path, rows):
    export = easy_export()
    export[list(range(600))[rows], "fault_type"] = "only then"
    run = pipeline.released(tmp_path, export, settings_with("linear,trees,svm,blend"))
    assert {*run.get(Screened).fault_types} == {*TYPES, "only then"}
    assert all(np.isfinite(entry.scores.log_loss) for entry in run.get(Evaluation).entries.values())
    assert run.get(Evaluation).chosen != "baseline"


def test_one_failure_shows_on_the_leaderboard_but_a_run_needs_a_usable_model(tmp_path):
    run = pipeline.prepared(tmp_path, easy_export(), settings_with("linear,trees"))
    for name in ("baseline", "linear"):
        train_here(Job(run, name))
    with pytest.raises(MeterdxError, match="No usable model"):
        evaluate(run, {"linear": "no memory", "trees": "no memory"})
    evaluate(run, {"trees": "no memory"})
    assert run.get(Evaluation).chosen == "linear"
    assert run.get(Evaluation).failures == {"trees": "no memory"}


def test_a_sampled_model_says_so_and_still_knows_the_real_mix(tmp_path):
    export = shuffled(easy_export(2000))
    run = pipeline.evaluated(tmp_path, export, settings_with(training={"max_rows": 300}))
    linear = pipeline.entry(run, "linear")
    assert words(linear.notes[0]) == "Learned from 300 of 1,300 rows."
    assert linear.scores.log_loss == pytest.approx(
        pipeline.entry(run, "baseline").scores.log_loss, abs=0.02
    )
