"""A champion's fault types under today's names, which may be fewer than it learned."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from meterdx.errors import InputError
from meterdx.exports import means_open, rename_types, unify
from meterdx.runs.card import Card
from meterdx.scoring.probability import Array
from meterdx.settings import FaultTypes


class Naming:
    """`known` are today's spellings. A type that now means "not known yet" is never given."""

    def __init__(self, card: Card, settings: FaultTypes, known: Sequence[str] = ()) -> None:
        renamed = rename_types(pl.Series(card.fault_types), settings)
        today = unify(renamed, pl.Series(known, dtype=pl.String))
        usable = today.filter(~means_open(today, settings)).drop_nulls()
        if usable.is_empty():
            raise InputError("Bad settings. fault_types.open lists all the champion's fault types.")
        self.names: list[str] = usable.unique(maintain_order=True).to_list()
        self._unchanged = len(self.names) == len(today)
        # (learned types, today's types)
        self._members = np.array([[old == new for new in self.names] for old in today])
        # A merged type is at least as common as its commonest member, which has the least gain.
        gain, cost = np.array(card.rule.gain), np.array(card.rule.cost)
        leading = np.where(self._members, gain[:, None], np.inf).argmin(axis=0)
        self.rule = replace(card.rule, gain=gain[leading].tolist(), cost=cost[leading].tolist())

    def merged(self, learned: Array) -> Array:
        """From probabilities of the learned types to those of today's."""
        if self._unchanged:
            return learned
        sums = learned @ self._members
        return np.asarray(sums / sums.sum(axis=1, keepdims=True))

    def as_learned(self, diagnoses: Array, learned: Array) -> Array:
        """For each diagnosis, the likeliest of the learned types that it stands for."""
        if self._unchanged:
            return diagnoses
        return np.asarray((learned * self._members.T[diagnoses]).argmax(axis=1))
