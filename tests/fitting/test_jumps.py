import numpy as np
import pytest

from meterdx.features.encoder import Encoder
from meterdx.fitting import jumps
from tests.fleet import easy_export, kinds, records_of


@pytest.mark.parametrize("searched", [6000, 1500])
def test_a_jump_is_placed_at_its_row_however_few_rows_are_searched(searched, monkeypatch):
    monkeypatch.setattr(jumps, "MAX_SEARCHED", searched)
    records = records_of(easy_export()).sample(6000, with_replacement=True, seed=0)
    chance = np.where(np.arange(6000) < 5000, 0.05, 0.5)
    types = (np.random.default_rng(0).random(6000) < chance).astype(int)
    encoder = Encoder.fit(records, kinds(records), types, 2, 0)
    offset = jumps.before_jumps(encoder, encoder.encode(records), types, np.zeros((6000, 2), "f4"))
    odds = offset[:, 1] - offset[:, 0]
    assert odds[:4900] == pytest.approx(np.log(0.05 / 0.95), abs=0.5)
    assert not odds[5100:].any()
