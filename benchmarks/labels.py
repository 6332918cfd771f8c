"""How well the history tells a queue's label and a renamed type from a really new fault type.

All fleets are simulated, with a laboratory that takes 2 to 70 days.
"""

import argparse
from collections.abc import Callable, Iterator
from datetime import timedelta

import numpy as np
import polars as pl

from meterdx.exports import Export, read_export
from meterdx.history.entries import Origin
from meterdx.history.merged import Merged, nothing_merged
from meterdx.history.renames import likely_renames
from meterdx.history.replay import carry_on
from meterdx.schema import ATTRIBUTES, FAULT_DATE, FAULT_TYPE
from meterdx.settings import Settings
from meterdx.simulation.simulator import LAST_DAY, SLOW_LABORATORY, Fleet, Simulation, simulate

SETTINGS = Settings()
FLEET = Fleet(delays=SLOW_LABORATORY, confirmed_date=False, open_share=0, dirty_share=0)
DAYS = 8
LABEL, PLACE = pl.col(FAULT_TYPE), pl.int_range(pl.len())


def daily_dumps(fleet: Simulation, label: Callable[[int], pl.Expr]) -> Iterator[Merged]:
    """The history after each day. `label` is given the day's number."""
    merged = nothing_merged(SETTINGS)
    exports: list[Export] = []
    for day in range(DAYS):
        dump = fleet.export_on(LAST_DAY - timedelta(DAYS - 1 - day))
        exports.append(read_export(dump.with_columns(label(day).alias(FAULT_TYPE)), SETTINGS))
        sources = [Origin(str(each), each * 86_400) for each in range(day + 1)]
        yield (merged := carry_on(merged, sources, exports.__getitem__, SETTINGS))


def dumps_until_found(fleet: Simulation) -> int | None:
    dumps = daily_dumps(fleet, lambda _: LABEL.fill_null("stage 2"))
    return next((day for day, merged in enumerate(dumps, 1) if merged.pending), None)


def new_type_is_lost(fleet: Simulation, seed: int) -> bool:
    """A third of the newest tenth is a new type, and 1% of its labels are corrected each day."""
    rows = fleet.export.height
    chance, turn = pl.DataFrame(np.random.default_rng(seed).random((rows, 2))).get_columns()

    def label(day: int) -> pl.Expr:
        new = (0.9 * rows < PLACE) & (pl.lit(chance).gather(PLACE) < 1 / 3)
        corrected = pl.lit(turn).gather(PLACE) < 0.01 * day
        return pl.when(new & ~corrected & LABEL.is_not_null()).then(pl.lit("new")).otherwise(LABEL)

    return any(merged.pending for merged in daily_dumps(fleet, label))


def suggestions(fleet: Simulation, label: pl.Expr) -> set[tuple[str, str]]:
    export = read_export(fleet.export.with_columns(label.alias(FAULT_TYPE)), SETTINGS)
    merged = carry_on(nothing_merged(SETTINGS), [Origin("", 0)], lambda _: export, SETTINGS)
    return {(each.old, each.new) for each in likely_renames(merged.records, ATTRIBUTES)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleets", type=int, default=10)
    parser.add_argument("--rows", type=int, default=10_000)
    arguments = parser.parse_args()
    found, lost, right, wrong = [], 0, 0, 0
    for seed in range(arguments.fleets):
        fleet = simulate(arguments.rows, seed, FLEET)
        found.append(dumps_until_found(fleet))
        lost += new_type_is_lost(fleet, seed)
        old = fleet.fault_types[seed % len(fleet.fault_types)]
        since = pl.col(FAULT_DATE) > str(LAST_DAY - timedelta(365))
        said = suggestions(fleet, pl.when(since).then(LABEL.replace(old, "new")).otherwise(LABEL))
        right += (old, "new") in said
        wrong += len(said - {(old, "new")}) + len(suggestions(fleet, LABEL))
    print(f"Daily dumps until a queue's label counts as open: {found}")
    print(f"Fleets in which a new fault type was taken for one: {lost} of {arguments.fleets}")
    print(f"Renames suggested: {right} of {arguments.fleets}; wrong suggestions: {wrong}")


if __name__ == "__main__":
    main()
