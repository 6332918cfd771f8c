import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from meterdx.diagnosis.predictor import Predictor
from meterdx.diagnosis.reasons import Explainer, Reasons, in_words
from meterdx.models.contract import CONTRIBUTIONS
from meterdx.runs.run import Run
from tests import pipeline
from tests.fleet import TYPES, easy_export

SAID = ["Mr Wu says the Battery is flat", "Mr Wu says the clock runs late", "客户反映：抄表失败"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    export = easy_export(700, noise=0.5)
    said = pl.col("fault_type").replace(TYPES, SAID)
    other = pl.when(pl.int_range(pl.len()) % 4 == 1).then(pl.lit("Mr Wu says 客户反映"))
    export = export.with_columns(
        symptom=pl.when(pl.int_range(pl.len()) % 2 == 0).then(said).otherwise(other)
    )
    settings = pipeline.settings_with("linear,trees,blend", columns={"text": ["symptom"]})
    return pipeline.released(tmp_path_factory.mktemp("reasons"), export, settings)


def explained(predictor, records, diagnoses=None):
    look = Explainer(predictor).look(records)
    assert look.probabilities == pytest.approx(predictor.probabilities(records), abs=1e-5)
    return look.reasons(look.probabilities.argmax(axis=1) if diagnoses is None else diagnoses)


def said(predictor, records, diagnoses=None, language="en"):
    return in_words(explained(predictor, records, diagnoses), records, records, {}, language)


def test_reasons_quote_the_words_that_counted_as_they_were_written(run):
    texts = ["Near the gate. BATTERY flat, call first", "clock\nruns", "张三家抄表失败。", None]
    records = run.table("records")[:4].with_columns(symptom=pl.Series(texts))
    reasons = said(Predictor(run), records)
    assert reasons.str.split("; ").list.first().to_list() == [
        "symptom: “BATTERY flat”",
        "symptom: “clock runs”",
        "symptom: “抄表失败”",
        f"communication_mode: {records['communication_mode'][3]}",
    ]


def test_words_against_a_diagnosis_weigh_against_it_and_are_quoted(run):
    predictor, records = Predictor(run), run.table("records")[:1]
    records = records.with_columns(symptom=pl.lit("next door: clock runs late"))
    found = explained(predictor, records, np.array([predictor.fault_types.index("battery")]))
    assert found.weights[0, found.attributes.index("symptom")] < -1
    assert "clock" in found.phrases["symptom"][0][0]


def test_a_model_without_stored_contributions_gives_like_weights(run, tmp_path):
    without = shutil.ignore_patterns(CONTRIBUTIONS)
    bare = Run(shutil.copytree(run.folder, tmp_path / "runs" / run.id, ignore=without))
    exact, swapped = (explained(Predictor(r), run.table("records")).weights for r in (run, bare))
    assert not np.array_equal(exact, swapped)
    assert np.corrcoef(exact.ravel(), swapped.ravel())[0, 1] > 0.95


def test_a_long_list_gets_the_reasons_that_each_row_gets_alone(run, monkeypatch):
    predictor, records = Predictor(run), run.table("records")[:12]
    alone = pl.concat(said(predictor, records[row]) for row in range(12))
    monkeypatch.setattr("meterdx.features.terms.CHUNK_CHARACTERS", 40)
    assert said(predictor, records).to_list() == alone.to_list()


def test_importance_names_columns_and_no_words(run):
    found = Explainer(Predictor(run)).importance(run.table("records"), {"symptom": "现象"}, "en")
    assert list(found)[:2] == ["现象", "communication_mode"]


def test_reasons_are_put_into_the_readers_language(run):
    records = run.table("records")[:1].with_columns(
        operation_date=pl.date(2020, 7, 1), manufacturer=pl.lit(" ")
    )
    weights = np.array([[0.5, 0.9, 0.1]])
    found = Reasons(["operation_date", "fault_date", "manufacturer"], weights, {})
    assert in_words(found, records, records, {}, "en")[0] == (
        "month of the fault: January; years in service: 3.5; manufacturer: unknown"
    )
    assert "一月" in in_words(found, records, records, {}, "zh")[0]
    assert in_words(replace(found, weights=0.1 - weights), records, records, {}, "en")[0] == (
        "manufacturer: unknown (little weight); years in service: 3.5 (speaks against)"
    )
