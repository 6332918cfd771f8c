from dataclasses import fields, replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterdx.features.shape import Wording
from meterdx.features.terms import Terms, readable
from meterdx.features.text import Text

SAYINGS = {
    "words": ["the battery is flat", "its clock runs late", "remote reading fails"],
    "no spaces": ["电池已经欠压", "时钟走得太慢", "远程抄表失败"],
    "codes": ["E04;E51", "E08;E51", "E21|E22"],
    "marks": ["बैटरी खराब", "घड़ी धीमी", "संचार बंद"],
}
TYPES = np.arange(150) % 3


def terms_in(*texts):
    series = readable(pl.Series(texts, dtype=pl.String), Wording())
    terms = Terms.of(series, Wording())
    rows = np.repeat(np.arange(len(texts)), np.diff(terms.said.indptr))
    return [series[r][a:b] for r, a, b in zip(rows, terms.start, terms.end, strict=True)]


def learned(sayings):
    return Text.fit(pl.DataFrame({"text": [sayings[t] for t in TYPES]}), TYPES, 3)


def odds(text, *said):
    return text.odds(pl.DataFrame({"text": said}, {"text": pl.String}))


def test_terms_are_words_or_characters_and_their_neighbouring_pairs():
    assert terms_in("No power. E-01", None, "4G模块", "x") == [
        *("No", "No power", "power", "E", "E-01", "01"),
        *("4G", "4G模", "模", "模块", "块", "x"),
    ]


def test_the_hashes_that_champions_store_never_change():
    features = Terms.of(["ab 电"], Wording()).features
    assert int(np.bitwise_xor.reduce(features)) == 15933071422381518795


@pytest.mark.parametrize("kind", SAYINGS)
def test_any_script_is_learned_whatever_its_case_and_width(kind):
    text, sayings = learned(SAYINGS[kind]), SAYINGS[kind]
    assert odds(text, *sayings).argmax(axis=1).tolist() == [0, 1, 2]
    wide = sayings[0].swapcase().translate({n: n + 0xFEE0 for n in range(33, 127)})
    assert odds(text, wide) == pytest.approx(odds(text, sayings[0]))


def test_other_forms_and_misspellings_of_a_word_count():
    said = odds(learned(SAYINGS["words"]), "batteries", "clocks", "remotly")
    assert said.argmax(axis=1).tolist() == [0, 1, 2]


def test_blank_and_unknown_texts_say_nothing():
    assert np.abs(odds(learned(SAYINGS["words"]), None, "", " ?! ", "电表")).max() < 1e-5
    assert odds(learned(SAYINGS["words"])).shape == (0, 3)
    for sayings in ([None] * 3, ["?"] * 3, ["same"] * 3):
        assert np.abs(odds(learned(sayings), "same", None)).max() < 0.1


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.text() | st.sampled_from(SAYINGS["words"]), min_size=1, max_size=4))
def test_a_text_gets_the_same_odds_alone_as_among_others(said):
    alone = np.vstack([odds(WORDS, each) for each in said])
    assert odds(WORDS, *said) == pytest.approx(alone, abs=1e-4)


WORDS = learned(SAYINGS["words"])


def test_a_text_that_only_identifies_its_record_earns_nothing_on_training_rows():
    types = np.random.default_rng(0).integers(0, 3, 600)
    names = pl.DataFrame({"text": [f"customer {n * 7919}" for n in range(600)]})
    assert (Text.fit(names, types, 3).of_training_rows().argmax(axis=1) == types).mean() < 0.4


def test_a_column_that_repeats_another_is_not_counted_twice():
    rng = np.random.default_rng(0)
    types = rng.integers(0, 3, 900)
    said = np.array(SAYINGS["words"])[
        np.where(rng.random(900) < 0.5, types, rng.integers(0, 3, 900))
    ]
    frames = pl.DataFrame({"a": said}), pl.DataFrame({"a": said, "b": said})
    once, twice = (Text.fit(each, types, 3).odds(each[:20]) for each in frames)
    assert twice[:, :3] + twice[:, 3:] == pytest.approx(once, abs=0.1)


def test_rows_beyond_the_limit_are_scored_too(monkeypatch):
    monkeypatch.setattr("meterdx.features.text.MAX_TEXTS", 60)
    monkeypatch.setattr("meterdx.features.terms.CHUNK_CHARACTERS", 500)
    assert (learned(SAYINGS["words"]).of_training_rows().argmax(axis=1) == TYPES).all()


@pytest.mark.parametrize("name", [field.name for field in fields(Wording)])
def test_a_stored_text_model_keeps_its_own_constants(name, tmp_path, monkeypatch):
    value = getattr(Wording(), name)
    other = replace(Wording(), **{name: value[:2] if isinstance(value, tuple) else value * 2})
    with monkeypatch.context() as patch:
        patch.setattr("meterdx.features.text.Wording", lambda: other)
        text = learned(SAYINGS["words"])
    text.save(tmp_path)
    assert Text.load(tmp_path).links.wording == other
    assert np.array_equal(odds(Text.load(tmp_path), "flat battery"), odds(text, "flat battery"))
