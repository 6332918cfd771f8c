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
from meterdx.releasing.expectation import Expectation, Labels
from meterdx.releasing.incumbent import Incumbent
from meterdx.runs.releases import Change, Releases
from meterdx.runs.run import now
from meterdx.scoring.probability import shares
from meterdx.settings import Settings
from meterdx.wording import notice

MAX_ROWS = 5000
# Small exports are also judged together, as far back as this many rows.
POOLED_ROWS = 400
# Corrections are mostly of surprising cases, so they count only from this share of the history.
MANY_CORRECTIONS = 0.05
# Labels keep disagreeing once this many exports in a row, or nearly so, were set aside.
LASTING = 3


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
        labels, doubted = {}, []
        for export in new:
            own = records.filter(pl.col(schema.EXPORT) == export.id)
            corrected = self.champion.has_learned(own)
            labels[export.id] = self._labels(own.filter(~corrected))
            rewrites = corrected.sum() >= MANY_CORRECTIONS * records.height
            if self._is_doubtful({export.id: labels[export.id]}) or (
                rewrites
                and self._is_doubtful(
                    {export.id: self._labels(own.filter(corrected))}, corrections=True
                )
            ):
                doubted.append(export.id)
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
    def _expectation(self) -> Expectation:
        return Expectation(self.champion, self.settings)

    def _labels(self, records: pl.DataFrame) -> Labels:
        return self._expectation.of(records[evenly(records.height, MAX_ROWS)])

    def _is_doubtful(self, exports: dict[str, Labels], *, corrections: bool = False) -> bool:
        probabilities, types = _together(exports)
        if len(types) < doubt.MIN_ROWS:
            return False
        # No surge excuses corrections, so their own mix counts as the usual one.
        usual = (
            shares(types[types >= 0], probabilities.shape[1])
            if corrections
            else self._expectation.usual
        )
        found = doubt.doubt(probabilities, types, usual)
        if found <= doubt.DOUBTFUL:
            return False
        sound = self._expectation.of_past(~pl.col(schema.EXPORT).is_in(list(exports)))
        return found > doubt.limit(*sound, self._expectation.usual, len(types))

    def _doubtful_together(self, held: list[HeldExport], new: dict[str, Labels]) -> list[str]:
        """The run of the latest small exports that raises most doubt, if that is too much."""
        pool: dict[str, Labels] = {}
        most, worst = doubt.DOUBTFUL, {}
        for export in reversed(held):
            if export.set_aside or export.accepted or export is held[0]:
                break
            own = new.get(export.id) or self._expectation.of_past(
                pl.col(schema.EXPORT) == export.id
            )
            if len(own[1]):
                pool[export.id] = own
            if sum(len(types) for _, types in pool.values()) > POOLED_ROWS:
                break
            if len(pool) > 1:
                found = doubt.doubt(*_together(pool), self._expectation.usual)
                if found > most:
                    most, worst = found, dict(pool)
        return list(worst) if worst and self._is_doubtful(worst) else []


def _together(exports: dict[str, Labels]) -> Labels:
    probabilities, types = map(np.concatenate, zip(*exports.values(), strict=True))
    return probabilities, types


def _disagreeing(held: list[HeldExport], followed: Collection[str]) -> list[HeldExport]:
    """The longest run of the latest exports in which enough, and most of the rows, were doubted."""
    doubted = [bool(export.set_aside) or export.id in followed for export in held]
    for start in np.flatnonzero(doubted):
        rows = np.array([export.rows for export in held[start:]])
        if sum(doubted[start:]) >= LASTING and 2 * rows[doubted[start:]].sum() >= rows.sum():
            return held[start:]
    return []
