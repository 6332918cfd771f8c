"""Predictions for confirmed faults by models that had not learned from them.

They tune the candidate. A first run gets them from fits on rolling windows. After that, each
champion adds its predictions for the faults that were confirmed in its time, which cost no fit.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.errors import DamagedError
from meterdx.fitting.jobs import Job
from meterdx.fitting.splits import TEST
from meterdx.fitting.trainer import stored_evidence
from meterdx.models.registry import MODELS
from meterdx.releasing.incumbent import Incumbent, fault_keys
from meterdx.runs.results import RefitPlan, Screened
from meterdx.runs.run import CANDIDATE, Run
from meterdx.scoring.probability import Array

TABLE = f"{CANDIDATE}/out-of-time"
KEY, ROW, PROBABILITIES = "_key", "_row", "_probabilities"
# As shares of the test rows: the windows get shorter towards now.
WINDOW_STARTS = (0, 0.6)
# On more rows than this, the trial's own predictions serve as well as fresher ones.
MAX_WINDOWED_ROWS = 100_000
# A champion that has missed this share of the history is too stale to speak for a refit.
MAX_MISSED = 0.15
MAX_ROWS = 20_000


@dataclass(frozen=True)
class OutOfTime:
    # Places among the run's screened records, in order.
    rows: Array
    evidence: dict[str, Array]

    @classmethod
    def of_windows(cls, run: Run, members: list[str]) -> Self:
        """The trial's validation rows, then its test rows as the rolling windows predicted them."""
        evidence, rows = {}, np.zeros(0, np.int64)
        for name in members:
            windows = [] if MODELS[name].from_papers else run.get(RefitPlan).windows
            later = [Job(run, name, window) for window in windows] or [Job(run, name)]
            parts = [stored_evidence(Job(run, name), "validation")]
            parts += [stored_evidence(job, "test") for job in later]
            rows = np.concatenate([places for _, places in parts])
            evidence[name] = np.concatenate([each.evidence[name] for each, _ in parts])
        return cls._newest(rows, evidence)

    @classmethod
    def carried(cls, run: Run, members: list[str], champion: Incumbent) -> Self | None:
        """The champion's own rows and its predictions since, if it was made in the same way."""
        records, columns = run.table("screened"), champion.card.columns
        types = champion.numbers(pl.Series(list(run.get(Screened).fault_types)), run.settings)
        alike = run.manifest.recipe == champion.run.manifest.recipe and champion.can_read(records)
        stored = stored_rows(champion) if alike and champion.left_out_the_same(run) else None
        if stored is None or not {*members} <= {*champion.card.members} or types.min() < 0:
            return None
        fresh = np.flatnonzero(~champion.has_learned(records))
        if len(fresh) > MAX_MISSED * records.height:
            return None
        fresh = fresh[-MAX_ROWS:]
        first = int(records[schema.FAULT_DATE].search_sorted(stored[schema.FAULT_DATE][0], "left"))
        places = fault_keys(records[first:], columns).to_frame(KEY).with_row_index(ROW, first)
        kept = stored.join(places, KEY).filter(~pl.col(ROW).is_in(fresh))
        if kept.height < stored.height / 2:
            return None
        said = champion.predictor.evidence(records[fresh])
        evidence = {n: np.concatenate([kept[n].to_numpy(), said[n]])[:, types] for n in members}
        return cls._newest(np.concatenate([kept[ROW].to_numpy(), fresh]), evidence)

    @classmethod
    def _newest(cls, rows: Array, evidence: dict[str, Array]) -> Self:
        order = np.argsort(rows, kind="stable")[-MAX_ROWS:]
        return cls(rows[order], {name: each[order] for name, each in evidence.items()})

    def save(self, run: Run, columns: list[str], probabilities: Array | None = None) -> None:
        """With `probabilities`, the table also shows the audit what sound labels look like."""
        records = run.table("screened")
        first = records[schema.FAULT_DATE].search_sorted(
            records[schema.FAULT_DATE][int(self.rows[0])], "left"
        )
        table = {
            ROW: self.rows,
            KEY: fault_keys(records[first:], columns)[self.rows - first],
            **{name: each.astype(np.float32) for name, each in self.evidence.items()},
            **({} if probabilities is None else {PROBABILITIES: probabilities.astype(np.float32)}),
        }
        known = records[self.rows].select(schema.FAULT_DATE, schema.TYPE_NUMBER, schema.EXPORT)
        known.hstack(pl.DataFrame(table)).write_parquet(run.folder / f"{TABLE}.parquet")

    @classmethod
    def load(cls, run: Run, members: list[str]) -> Self:
        table = run.table(TABLE)
        return cls(table[ROW].to_numpy(), {name: table[name].to_numpy() for name in members})


def stored_rows(champion: Incumbent) -> pl.DataFrame | None:
    """None for a champion that has none, or has lost them; windows then make new ones."""
    try:
        return champion.run.table(TABLE).drop(ROW)
    except DamagedError:
        return None


def windows(run: Run) -> list[tuple[Array, Array]]:
    """The rows that each rolling window learns from and predicts. A day is never divided."""
    parts = run.table("split")[schema.PART].to_numpy()
    if run.settings.split.method != "date" or len(parts) > MAX_WINDOWED_ROWS:
        return []
    days = run.table("screened")[schema.FAULT_DATE].to_physical().to_numpy()
    tested = days[parts == TEST]
    starts = np.searchsorted(days, [tested[int(share * len(tested))] for share in WINDOW_STARTS])
    edges = np.unique([*starts, len(days)])
    return [(np.arange(start), np.arange(start, end)) for start, end in pairwise(edges)]
