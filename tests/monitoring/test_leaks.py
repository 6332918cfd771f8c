import polars as pl

from meterdx.monitoring.leaks import find_leaks
from meterdx.wording import words
from tests.fleet import easy_export, kinds, opened, records_of


def leaks_of(export):
    records = records_of(export)
    return [words(leak.notice()) for leak in find_leaks(records, kinds(records))]


def test_attributes_that_give_the_answer_away_are_named():
    export = easy_export(1000, noise=0.5)
    assert leaks_of(export) == []
    export = pl.concat([export[:950], opened(export[950:])]).with_columns(
        equipment_status=pl.col("fault_type").fill_null("x") + " repaired",
        fault_source=pl.when(pl.col("fault_type").is_not_null()).then(pl.lit("workshop")),
    )
    status, source = leaks_of(export)
    assert status.startswith("'equipment_status'")
    assert "the fault type of 100% of records" in status
    assert source.startswith("'fault_source'")
    assert "blank in 100% of open faults, 0% of confirmed" in source
