import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterdx.features import sampling
from meterdx.features.views import Matrix
from meterdx.fitting import resampling


def resample(counts, nominal=False):
    rng = np.random.default_rng(0)
    types = np.repeat(np.arange(len(counts)), counts)
    x = np.column_stack([np.eye(3)[rng.integers(0, 3, len(types))], rng.random(len(types))])
    targets = resampling.paper_counts(np.array(counts), 0.5)
    rows = resampling.undersample(types, targets, seed=0)
    matrix = Matrix(x[rows].astype(np.float32), blocks=(3,))
    return resampling.oversample(matrix, types[rows], targets, seed=0, nominal=nominal)


def test_the_resampled_counts_are_the_papers_table():
    _, types = resample([267, 307, 330, 863, 3879, 15142])
    assert np.bincount(types).tolist() == [1865, 1885, 1897, 2163, 3671, 9303]


@pytest.mark.parametrize("nominal", [False, True])
def test_types_with_no_row_or_few_rows_are_resampled_too(nominal):
    x, types = resample([0, 1, 3, 200], nominal)
    assert np.bincount(types).tolist() == [0, 34, 35, 134]
    assert x[:, :3].sum(axis=1) == pytest.approx(1)
    assert np.isin(x[:, :3], [0, 1]).all() == nominal


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 300), min_size=2, max_size=6).filter(any), st.integers(10, 500))
def test_a_bounded_sample_fills_its_limit_and_spares_the_rare_types(counts, most):
    types = np.repeat(np.arange(len(counts)), counts)
    rows = sampling.bounded(types, sampling.recency(len(types), 0.5), most, seed=0)
    kept = np.bincount(types[rows], minlength=len(counts))
    assert len(set(rows)) == len(rows)
    assert min(most - len(counts), len(types)) <= len(rows) <= most
    assert (kept == np.minimum(counts, kept.max())).all()
