from datetime import date

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from meterdx.releasing.incumbent import fault_keys

FAULT = st.tuples(st.sampled_from([None, "1", "2"]), st.sampled_from("ab"))


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(FAULT, min_size=1, max_size=12), st.integers(0, 12))
def test_faults_that_look_alike_get_keys_of_their_own_that_later_faults_leave_alone(faults, cut):
    columns = {"asset_number": pl.String, "manufacturer": pl.String}
    records = pl.DataFrame(faults, columns, orient="row").with_columns(fault_date=date(2025, 1, 1))
    keys = fault_keys(records, ["manufacturer"])
    assert keys.n_unique() == len(faults)
    assert fault_keys(records[:cut], ["manufacturer"]).to_list() == keys[:cut].to_list()
