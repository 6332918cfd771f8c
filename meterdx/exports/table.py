"""An export's cells as text, before any of them is given a meaning."""

from dataclasses import dataclass, field

import polars as pl

# True for a row with more or fewer cells than the header.
RAGGED = "_ragged"


@dataclass(frozen=True)
class Table:
    """The rows below one header. `cells` has `_line`, `_ragged` and a column for each position."""

    header: tuple[str, ...]
    cells: pl.DataFrame
    titles: tuple[str, ...] = ()
    sheet: str | None = None
    hidden: bool = False
    separator: str | None = None
    # A frame has no titles or blank lines, and its caller counts on a row out for each row in.
    in_memory: bool = False
    notes: tuple[str, ...] = ()
    # The encoding, if the text showed it.
    encoding: str | None = None
    # Positions of the columns that held numbers, whose decimal mark is therefore a point.
    typed: tuple[int, ...] = ()
    # By position: why a column's values could not be had. It matters only if the column is used.
    unreadable: dict[str, str] = field(default_factory=dict)

    def column(self, position: int) -> pl.Series:
        return self.cells[str(position)]


def positions(width: int) -> list[str]:
    """Column names for `cells`. Headers cannot serve: they may be blank or repeated."""
    return [str(position) for position in range(width)]
