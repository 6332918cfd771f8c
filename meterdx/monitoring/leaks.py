"""Attributes that all but give the answer away, as one filled in after the repair would."""

import polars as pl

from meterdx import schema
from meterdx.exports.giveaways import blank_until_confirmed, predicts_alone
from meterdx.monitoring.findings import Leak

MAX_ROWS = 200_000


def find_leaks(records: pl.DataFrame, kinds: schema.Kinds) -> list[Leak]:
    confirmed = records.drop_nulls(schema.FAULT_TYPE).tail(MAX_ROWS)
    leaks = []
    for name in (*kinds.categorical, *kinds.numeric):
        if alone := predicts_alone(confirmed[name], confirmed[schema.FAULT_TYPE]):
            leaks.append(Leak(name, alone=alone))
        elif blank := blank_until_confirmed(records[name], records[schema.FAULT_TYPE]):
            leaks.append(Leak(name, blank=blank))
    return leaks
