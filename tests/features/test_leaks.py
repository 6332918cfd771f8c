import numpy as np
import polars as pl
import pytest

from meterdx.features.encoder import Encoder
from meterdx.features.leaks import find_leaks
from meterdx.features.shape import Wording
from meterdx.features.terms import Terms
from meterdx.runs.results import Encoding
from meterdx.runs.run import CANDIDATE
from meterdx.simulation.simulator import Fleet, simulate
from tests import pipeline
from tests.fleet import easy_export, opened

FLEET = simulate(1700, 5, Fleet(symptoms="en"))
TYPE = FLEET.truth["fault_type"].rank("dense").cast(pl.Int64) - 1
TICKETS = FLEET.export.select("symptom", _type=TYPE)
CONFIRMED, OPEN = TICKETS[:1500], TICKETS[1500:]
SYMPTOM = pl.col("symptom")
VERDICT = pl.format("{} Found: part{}", SYMPTOM.fill_null(""), "_type").alias("symptom")


def sign(confirmed, still_open):
    found = find_leaks(confirmed, still_open, ["symptom"], 6)
    return found["symptom"].code if found else None


def seen_open(rewritten, rows=200):
    return (
        pl.when(pl.int_range(pl.len()) >= pl.len() - rows)
        .then(rewritten)
        .alias("_rewritten:symptom")
    )


def test_sound_texts_are_no_leak_whichever_types_are_still_open():
    assert sign(CONFIRMED, OPEN) is None
    assert sign(CONFIRMED, OPEN.clear()) is None
    for number in range(6):
        assert sign(CONFIRMED, OPEN.filter(_type=number)) is None
    assert sign(CONFIRMED, OPEN.filter(pl.col("_type") != TYPE.mode()[0])) is None


def test_a_text_that_open_faults_lack_is_a_leak():
    assert (
        sign(CONFIRMED, OPEN[:12].with_columns(pl.when(False).then(SYMPTOM)))
        == "text-only-confirmed"
    )


def test_a_verdict_added_to_confirmed_texts_is_a_leak():
    assert sign(CONFIRMED.with_columns(VERDICT), OPEN) == "text-tells-more"


def test_texts_seen_to_be_rewritten_are_a_leak_unless_they_tell_no_more():
    kept = pl.col("_rewritten:symptom").is_not_null()
    watched = TICKETS.with_columns(seen_open(True, 600))
    leaking = watched.with_columns(pl.when(kept).then(SYMPTOM).otherwise(VERDICT))
    closed = watched.with_columns(pl.when(kept).then(SYMPTOM).otherwise(SYMPTOM + " Closed."))
    assert sign(leaking, OPEN.clear()) == "text-rewritten"
    assert sign(closed, OPEN.clear()) is None


@pytest.mark.parametrize("while_open", [None, "customer called"])
def test_a_leak_earns_no_score_and_is_named(while_open, tmp_path):
    confirmed = easy_export(500, noise=1).with_columns(
        note="called. It was " + pl.col("fault_type")
    )
    queue = opened(easy_export(30, 1, 500)).with_columns(note=pl.lit(while_open, pl.String))
    settings = pipeline.settings_with(columns={"text": ["note"]})
    run = pipeline.released(tmp_path, pl.concat([confirmed, queue]), settings)
    assert run.get(Encoding).leaks["note"].arguments["column"] == "note"
    assert pipeline.entry(run, "linear").scores.log_loss > 0.9 * np.log(3)


def test_texts_that_the_history_saw_rewritten_are_learned_as_they_first_stood(tmp_path):
    def with_note(export, said):
        return export.with_columns(note=said + " reported")

    settings, verdict = pipeline.settings_with(columns={"text": ["note"]}), pl.col("fault_type")
    old, new = easy_export(400, noise=1), easy_export(100, 1, 400, noise=1)
    pipeline.taken(
        tmp_path,
        pl.concat([with_note(old, verdict), opened(with_note(new, pl.lit("fault")))]),
        settings,
    )
    run = pipeline.released(tmp_path, with_note(new, verdict), settings)
    assert run.get(Encoding).leaks["note"].code == "text-rewritten"
    assert pipeline.entry(run, "linear").scores.log_loss > 0.9 * np.log(3)
    lexicon = Encoder.load(run.folder / CANDIDATE).text.lexicons["note"]
    assert not np.isin(Terms.of(["battery"], Wording()).features, lexicon.features).any()
