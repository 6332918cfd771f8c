from dataclasses import fields, replace

import numpy as np
import polars as pl
import pytest

from meterdx.features import views
from meterdx.features.encoder import Encoder
from meterdx.features.shape import TODAY, Shape
from tests.fleet import easy_export, kinds, records_of

VIEWS = ("paper", "wide", "codes")


def fitted(records, width=192):
    types = np.arange(records.height) % 3
    return Encoder.fit(records, kinds(records), types, 3, width), types


def test_the_papers_view_is_one_hot_attributes_two_months_and_whole_years():
    records = records_of(easy_export(200))
    encoder, _ = fitted(records)
    one = records[:1].with_columns(
        operation_date=pl.date(2020, 3, 20), fault_date=pl.date(2024, 3, 10)
    )
    matrix = views.build("paper", encoder, encoder.encode(one))
    assert matrix.blocks == (3, 3)
    assert matrix.x[0, :6].sum() == 2
    assert matrix.x[0, 6:] == pytest.approx([3 / 12, 3 / 12, 3 / encoder.max_years])


def test_thousands_of_levels_do_not_widen_the_matrix():
    records = records_of(easy_export(400)).sample(30_000, with_replacement=True, seed=0)
    records = records.with_columns(batch=(pl.int_range(pl.len()) % 5000).cast(pl.String))
    encoder, _ = fitted(records, width=50)
    matrix = views.build("paper", encoder, encoder.encode(records))
    assert sum(matrix.blocks) <= 50
    assert (matrix.x[:, : sum(matrix.blocks)].sum(axis=1) == 3).all()


@pytest.mark.parametrize("view", VIEWS)
def test_blank_and_unseen_values_keep_the_width_and_stay_finite(view):
    records = records_of(easy_export(200))
    encoder, _ = fitted(records)
    odd = records[:2].with_columns(
        manufacturer=pl.Series([None, "never met"]),
        operation_date=pl.lit(None, pl.Date),
        fault_date=pl.Series([None, records["fault_date"][0]]),
    )
    usual, x = (views.build(view, encoder, encoder.encode(rows)).x for rows in (records, odd))
    assert x.shape[1] == usual.shape[1]
    assert np.isfinite(x).all()


def test_a_rows_earlier_faults_never_include_its_own_or_later_labels():
    records = records_of(easy_export(600))
    records = records.with_columns(batch=(pl.int_range(pl.len()) % 60).cast(pl.String))
    encoder, types = fitted(records)
    changed = np.where(np.arange(600) >= 330, 0, types)
    before = encoder.encode(records, types).earlier
    after = Encoder.fit(records, kinds(records), changed, 3, 192).encode(records, changed).earlier
    assert np.array_equal(before[:331], after[:331])
    assert not np.array_equal(before[-60:], after[-60:])


def test_a_stored_encoder_encodes_the_same(tmp_path):
    records = records_of(easy_export(200))
    encoder, _ = fitted(records)
    encoder.save(tmp_path)
    assert (
        Encoder.load(tmp_path).encode(records).to_frame().equals(encoder.encode(records).to_frame())
    )


@pytest.mark.parametrize("name", [field.name for field in fields(Shape)])
def test_a_changed_constant_moves_new_encoders_and_no_stored_one(name, tmp_path, monkeypatch):
    records = records_of(easy_export(600))
    records = records.with_columns(unit=(pl.int_range(pl.len()) % 70).cast(pl.String))
    declared = replace(kinds(records), categorical=(*kinds(records).categorical, "unit"))

    def fit():
        return Encoder.fit(records, declared, np.arange(600) % 3, 3, 192)

    def matrices(encoder):
        return np.hstack([views.build(v, encoder, encoder.encode(records)).x for v in VIEWS])

    before = matrices(fit())
    fit().save(tmp_path)
    value = getattr(TODAY, name)
    other = {"family_parts": ("manufacturer",), "wide_width": 20}.get(name) or value * 2
    monkeypatch.setattr("meterdx.features.encoder.TODAY", replace(TODAY, **{name: other}))
    assert np.array_equal(matrices(Encoder.load(tmp_path)), before)
    assert not np.array_equal(matrices(fit()), before)


def test_every_column_of_a_view_is_traced_to_its_attribute():
    records = records_of(easy_export(200))
    records = records.with_columns(symptom=pl.format("code {}", pl.int_range(pl.len()) % 3))
    declared = replace(kinds(records), text=("symptom",))
    encoder = Encoder.fit(records, declared, np.arange(200) % 3, 3, 192)
    for view in VIEWS:
        before = views.build(view, encoder, encoder.encode(records))
        assert views.typical(view, encoder, 3).x.shape == (1, before.x.shape[1])
        for name in ("manufacturer", "symptom", "operation_date"):
            changed = encoder.encode(records.with_columns(pl.col(name).reverse()))
            moved = (views.build(view, encoder, changed).x != before.x).any(axis=0)
            assert moved.any()
            assert before.sources[moved, encoder.attributes.index(name)].all()
    published = replace(encoder, text_in_paper_view=False)
    assert views.typical("paper", published, 3).x.shape[1] == 3 + 3 + 3
