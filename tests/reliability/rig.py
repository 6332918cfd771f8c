"""From a register and its faults, as frames, to what the fleet's statistics start from."""

import polars as pl

from meterdx.fleet.model import fit_fleet
from meterdx.fleet.observation import combine, observe
from meterdx.register.reading import read_register
from meterdx.settings import Settings


def seen(export, register, as_of=None, diagnose=None, **changes):
    settings = Settings().changed(changes)
    return observe(
        combine(export, read_register(register, settings).meters), settings, as_of, diagnose
    )


def model(export, register, as_of=None, **changes):
    return fit_fleet(seen(export, register, as_of, **changes))


def one_type(export):
    """One hazard is quicker to fit than five."""
    return export.with_columns(fault_type=pl.lit("failure"))


def as_it_stood(register, day):
    removed = pl.when(pl.col("removal_date") <= day).then("removal_date")
    return register.filter(pl.col("operation_date") <= day).with_columns(removed)
