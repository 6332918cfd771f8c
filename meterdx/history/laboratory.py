"""A laboratory's file: ticket numbers and fault types, and perhaps nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from meterdx.errors import InputError
from meterdx.exports.files import refusing
from meterdx.exports.reading import Export, Terms, interpret
from meterdx.exports.table import Table
from meterdx.history.tickets import ticket_keys
from meterdx.schema import FAULT_TYPE, TICKET
from meterdx.settings import Settings


class UnknownTicketsError(InputError):
    """The file would do as a laboratory's, once its tickets have arrived."""


def read_either(
    name: str,
    tables: Sequence[Table],
    settings: Settings,
    terms: Terms,
    held_tickets: Callable[[], pl.Series],
) -> tuple[Export, bool]:
    """The export, and whether it is one whose rows can only be placed by their tickets.

    An ordinary export that has lost a column is still refused: its new faults would be lost.
    """
    try:
        with refusing(name):
            return interpret(name, tables, settings, terms), False
    except InputError as error:
        refusal = str(error)
    try:
        by_ticket = replace(terms, needed=[TICKET, FAULT_TYPE], by_ticket=True)
        export = interpret(name, tables, settings, by_ticket)
    except InputError:
        raise InputError(refusal) from None
    unknown = ~ticket_keys(export.rows[TICKET]).is_in(held_tickets().implode()).fill_null(False)
    if unknown.sum() * 2 > len(unknown) or export.rows[FAULT_TYPE].filter(unknown).has_nulls():
        raise UnknownTicketsError(
            f"{refusal} Ticket numbers and fault types are enough for faults that are already "
            f"held, but {unknown.sum():,} of its {len(unknown):,} tickets are new."
        )
    return export, True
