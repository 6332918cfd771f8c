import numpy as np
import pytest

from meterdx.studies.verdicts import Score, judge


def scores(**rivals):
    return {
        name: {at: Score(value, (value - 0.02, value + 0.02)) for at, value in enumerate(values)}
        for name, values in rivals.items()
    }


def test_a_small_steady_lead_wins_and_a_larger_unsteady_one_does_not():
    found = scores(best=[0.61, 0.71, 0.52], steady=[0.6, 0.7, 0.509], unsteady=[0.7, 0.5, 0.5])
    verdict = judge(found, 0.25)
    assert (verdict.winner, verdict.tied) == ("best", ["unsteady"])
    assert verdict.rivals[0].behind == pytest.approx(0.031 / 3)


@pytest.mark.parametrize(("other", "tied"), [(0.58, ["other"]), (0.56, [])])
def test_one_split_is_judged_by_its_test_rows(other, tied):
    assert judge(scores(best=[0.6], other=[other]), 0.25).tied == tied


def test_a_split_on_which_one_failed_counts_for_none():
    assert judge(scores(first=[0.5, 0.9], second=[0.6]), 0.25).winner == "second"
    assert judge(scores(alone=[0.5]), 0.25) is None


@pytest.mark.parametrize("rivals", [2, 6])
def test_equals_seldom_have_a_clear_winner(rivals):
    draws = np.random.default_rng(0).normal(0.6, 0.02, (300, rivals, 5))
    verdicts = [judge(scores(**dict(zip("abcdef", each, strict=False))), 0.25) for each in draws]
    assert np.mean([not verdict.tied for verdict in verdicts]) <= 0.05
