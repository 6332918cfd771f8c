"""Attributes that all but give the answer away, as one filled in after the repair would."""

import polars as pl

from meterdx import schema
from meterdx.monitoring.findings import Leak

# An attribute is suspect if alone it removes this part of the mistakes of always guessing.
GIVES_AWAY = 0.8
MIN_OPEN = 20
NUMBER_BANDS = 50
MAX_ROWS = 200_000


def find_leaks(records: pl.DataFrame, kinds: schema.Kinds) -> list[Leak]:
    categorical, numeric = kinds.categorical, kinds.numeric
    confirmed = records.drop_nulls(schema.FAULT_TYPE).tail(MAX_ROWS)
    still_open = records.filter(pl.col(schema.FAULT_TYPE).is_null())
    guessing = confirmed[schema.FAULT_TYPE].value_counts(sort=True, normalize=True).item(0, 1)
    leaks = []
    for name in (*categorical, *numeric):
        value = pl.col(name)
        if name in numeric:
            value = value.rank("min") * NUMBER_BANDS // pl.len()
        alone = _accuracy_alone(confirmed.select(value=value, type=schema.FAULT_TYPE))
        if alone - guessing >= GIVES_AWAY * (1 - guessing):
            leaks.append(Leak(name, alone=alone))
        elif still_open.height >= MIN_OPEN:
            blank = [part[name].null_count() / part.height for part in (still_open, confirmed)]
            if blank[0] - blank[1] >= 0.7:
                leaks.append(Leak(name, blank=(blank[0], blank[1])))
    return leaks


def _accuracy_alone(pairs: pl.DataFrame) -> float:
    """Learn each value's commonest type on every other row, and score that on the rest."""
    learn, judge = pairs.gather_every(2), pairs.gather_every(2, offset=1)
    tally = learn.group_by("value", "type").len().sort("len", "type")
    rule = tally.unique("value", keep="last")
    return judge.join(rule, ["value", "type"], "semi", nulls_equal=True).height / judge.height
