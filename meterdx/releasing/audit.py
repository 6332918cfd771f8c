"""Sets aside exports whose labels look wrong, and takes them back if they prove to be lasting.

Scores cannot judge labels: a model that learned from shifted labels scores well on them. So new
labels are compared with what the champion expects, before any model learns from them.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from meterdx import schema
from meterdx.features.sampling import evenly
from meterdx.history import HeldExport, History
from meterdx.register import StoredRegister
from meterdx.releasing import doubt
from meterdx.releasing.incumbent import Incumbent
from meterdx.releasing.out_of_time import PROBABILITIES, stored_rows
from meterdx.runs.releases import Change, Releases
from meterdx.runs.run import now
from meterdx.scoring.probability import Array
from meterdx.settings import Settings
from meterdx.wording import notice

MAX_ROWS = 5000
# Small exports are also judged together, as far back as this many rows.
POOLED_ROWS = 400
# Corrections are mostly of surprising cases, so they count only from this share of the history.
MANY_CORRECTIONS = 0.05
# Labels keep disagreeing once this many exports in a row, or nearly so, were set aside.
LASTING = 3

# The champion's probabilities for some faults, and its columns for their labels.
Labels = tuple[Array, Array]


@dataclass(frozen=True)
class Audit:
    history: History
    champion: Incumbent
    settings: Settings
    register: StoredRegister

    def set_aside_doubtful(self, judged: Collection[str]) -> list[HeldExport]:
        """Judge the exports whose hashes are not among those already `judged`."""
        held = self.history.exports()
        new = [e for e in held if e.sha256 not in judged and not (e.accepted or e.set_aside)]
        if not new:
            return []
        if not self.champion.can_read(records := self.register.fill(self.history.records())):
            return []
        labels = {export.id: self._labels(records, export) for export in new}
        doubted = [name for name, own in labels.items() if self._is_doubtful({name: own})]
        if doubted:
            self.history.set_aside(doubted, notice("doubtful-labels"))
        elif doubted := self._doubtful_together(held, labels):
            self.history.set_aside(doubted, notice("doubtful-together", exports=len(doubted)))
        return [export for export in self.history.exports() if export.id in doubted]

    def follow_lasting_change(self, releases: Releases) -> Change | None:
        held = self.history.exports()
        followed = {
            name for change in releases.changes if not change.since for name in change.exports
        }
        run = _disagreeing(held, followed)
        aside = [export.id for export in run if export.set_aside]
        if not aside:
            return None
        from meterdx.releasing.lasting_change import examine  # here, as few runs need its imports

        others = pl.col(schema.EXPORT).is_in([export.id for export in run])
        parts = [self.history.labelled_rows(*aside), self.history.records().filter(others)]
        rows = self.register.fill(pl.concat(parts, how="diagonal"))
        finding = examine(rows, self.champion, self.settings)
        if not finding.learnable:
            return None
        releases.changes.append(Change(now(), aside, finding.since))
        releases.save()
        self.history.take_back(aside)
        return releases.changes[-1]

    @cached_property
    def _past(self) -> pl.DataFrame | None:
        past, champion = stored_rows(self.champion), self.champion
        if past is None:
            return None
        columns = champion.numbers(pl.Series(champion.card.fault_types), self.settings)
        return past.with_columns(
            pl.Series(
                PROBABILITIES, champion.merged(past[PROBABILITIES].to_numpy(), self.settings)
            ),
            pl.Series(schema.TYPE_NUMBER, columns[past[schema.TYPE_NUMBER].to_numpy()]),
        )

    def _labels(self, records: pl.DataFrame, export: HeldExport) -> Labels:
        own = records.filter(pl.col(schema.EXPORT) == export.id)
        corrected = self.champion.has_learned(own)
        if corrected.sum() < MANY_CORRECTIONS * records.height:
            own = own.filter(~corrected)
        own = own[evenly(own.height, MAX_ROWS)]
        types = self.champion.numbers(own[schema.FAULT_TYPE], self.settings)
        return self.champion.merged(
            self.champion.predictor.probabilities(own), self.settings
        ), types

    def _is_doubtful(self, exports: dict[str, Labels]) -> bool:
        probabilities, types = map(np.concatenate, zip(*exports.values(), strict=True))
        if len(types) < doubt.MIN_ROWS:
            return False
        found = doubt.doubt(probabilities, types)
        if found <= doubt.DOUBTFUL or self._past is None:
            return found > doubt.DOUBTFUL
        sound = self._past.filter(~pl.col(schema.EXPORT).is_in(list(exports)))
        return found > doubt.limit(*_as_labels(sound), len(types))

    def _doubtful_together(self, held: list[HeldExport], new: dict[str, Labels]) -> list[str]:
        """The run of the latest small exports that raises most doubt, if that is too much."""
        pool: dict[str, Labels] = {}
        most, worst = doubt.DOUBTFUL, {}
        for export in reversed(held):
            own = new.get(export.id)
            if own is None and self._past is not None:
                own = _as_labels(self._past.filter(pl.col(schema.EXPORT) == export.id))
            if own is None or export.set_aside or export.accepted or export is held[0]:
                break
            if len(own[1]):
                pool[export.id] = own
            if sum(len(types) for _, types in pool.values()) > POOLED_ROWS:
                break
            if len(pool) > 1:
                found = doubt.doubt(*map(np.concatenate, zip(*pool.values(), strict=True)))
                if found > most:
                    most, worst = found, dict(pool)
        return list(worst) if worst and self._is_doubtful(worst) else []


def _as_labels(past: pl.DataFrame) -> Labels:
    return past[PROBABILITIES].to_numpy().astype(float), past[schema.TYPE_NUMBER].to_numpy()


def _disagreeing(held: list[HeldExport], followed: Collection[str]) -> list[HeldExport]:
    """The longest run of the latest exports in which enough, and most of the rows, were doubted."""
    doubted = [bool(export.set_aside) or export.id in followed for export in held]
    for start in np.flatnonzero(doubted):
        rows = np.array([export.rows for export in held[start:]])
        if sum(doubted[start:]) >= LASTING and 2 * rows[doubted[start:]].sum() >= rows.sum():
            return held[start:]
    return []
