"""The work list as a workbook for crews: the list, probabilities, stock, and each unit's part."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from meterdx import schema
from meterdx.diagnosis.stock import PROBABILITY, stock
from meterdx.exports import unify
from meterdx.exports.sheets import Book, Column, new_book
from meterdx.settings import Settings
from meterdx.wording import translator
from meterdx.wording.catalogue import ENGLISH
from meterdx.wording.workbook import title

UNIT = "power_supply_unit"
IDENTITY = (schema.ASSET, schema.TICKET)
ANSWER = ("diagnosis", "diagnosis_probability", "action", "candidates")
WHY = ("reasons", "note")
# Wrapped rows and the units' sheets are for printing, and cost time. Beyond this, filters serve.
MOST_UNITS = 200
MOST_PRINTED = 20_000
# Narrow enough for the crew's columns to be legible across one page.
WIDEST = {"reasons": 36, "note": 22, "candidates": 18}
WIDEST_OTHER = 17
A4 = 9


def write_workbook(
    table: pl.DataFrame,
    path: Path,
    *,
    settings: Settings,
    headers: Mapping[str, str],
    kinds: schema.Kinds,
    simulated: bool = False,
) -> None:
    """`table` is the work list as the CSV has it, and `headers` the export's own column names."""
    # A kept column whose name could pass for one of ours has a prefix.
    kept = [f"export_{name}" if f"export_{name}" in table else name for name in kinds.kept]
    first = dict.fromkeys((*IDENTITY, *ANSWER, *kept, UNIT, *WHY))
    with new_book(path, table.shape) as book:
        sheets = _Sheets(book, settings, headers, [n for n in first if n in table], simulated)
        sheets.add_list(table)
        sheets.add_probabilities(table)
        sheets.add_stock(table)
        if UNIT in table and table[UNIT].n_unique() > 1:
            sheets.add_units(table)


@dataclass(frozen=True)
class _Sheets:
    book: Book
    settings: Settings
    headers: Mapping[str, str]
    # The columns that a crew needs, which come first and are printed.
    crews: list[str]
    simulated: bool

    def add_list(self, table: pl.DataFrame) -> None:
        _ = translator(self.settings.language)
        rest = [n for n in table.columns if n not in self.crews and not n.startswith(PROBABILITY)]
        printed = table.height <= MOST_PRINTED
        columns = [self._column(table[name], wrapped=printed) for name in self.crews]
        columns += [self._column(table[name]) for name in rest]
        sheet = self._add(_("Work list"), self._for_programs(columns))
        sheet.freeze_panes(1, 1)
        sheet.print_area(0, 0, table.height, len(self.crews) - 1)

    def add_probabilities(self, table: pl.DataFrame) -> None:
        _ = translator(self.settings.language)
        columns = [self._column(table[name]) for name in IDENTITY if name in table]
        columns += [
            Column(values.name.removeprefix(PROBABILITY), values, "0.0%", widest=6)
            for values in table
            if values.name.startswith(PROBABILITY)
        ]
        self._add(_("Probabilities"), self._for_programs(columns))

    def add_stock(self, table: pl.DataFrame) -> None:
        _ = translator(self.settings.language)
        counts = stock(table, self.settings.fault_types)
        columns = [
            self._column(pl.Series(schema.FAULT_TYPE, list(counts), pl.String)),
            Column(_("expected faults"), pl.Series(list(counts.values())), "0.0", narrowest=16),
        ]
        self._add(_("Stock"), columns)

    def add_units(self, table: pl.DataFrame) -> None:
        _ = translator(self.settings.language)
        units = unify(table[UNIT].cast(pl.String).str.strip_chars().replace("", None))
        table = table.with_columns(units.fill_null(_("No supply unit")).alias(UNIT))
        types = list(stock(table, self.settings.fault_types))
        totals = table.group_by(UNIT).agg(pl.len(), *(pl.sum(PROBABILITY + t) for t in types))
        totals = totals.sort(UNIT)
        columns = [self._column(totals[UNIT]), Column(_("open faults"), totals["len"])]
        columns += [Column(t, totals[PROBABILITY + t].round(1), "0.0") for t in types]
        self._add(_("Stock by unit"), columns)
        if totals.height > MOST_UNITS or table.height > MOST_PRINTED:
            return
        for (unit,), own in sorted(table.partition_by(UNIT, as_dict=True).items()):
            columns = [self._column(own[n], wrapped=True) for n in self.crews if n != UNIT]
            to_fill_in = pl.repeat(None, own.height, dtype=pl.String, eager=True)
            self._add(str(unit), [*columns, Column(_("fault found"), to_fill_in, narrowest=14)])

    def _column(self, values: pl.Series, *, wrapped: bool = False) -> Column:
        name = values.name
        column = Column(title(name, self.headers, self.settings.language), values)
        if name == "diagnosis_probability":
            return replace(column, number_format="0%_)")
        if wrapped and name not in IDENTITY:
            return replace(column, widest=WIDEST.get(name, WIDEST_OTHER), wrapped=True)
        return column

    def _for_programs(self, columns: list[Column]) -> list[Column]:
        """In English, a program finds these columns under the names that the CSV gives them."""
        if self.settings.language != ENGLISH:
            return columns
        return [replace(column, title=column.values.name) for column in columns]

    def _add(self, name: str, columns: list[Column]) -> Any:
        _ = translator(self.settings.language)
        sheet = self.book.add_sheet(name, columns)
        sheet.set_landscape()
        sheet.set_paper(A4)
        sheet.set_margins(left=0.4, right=0.4, top=0.7, bottom=0.7)
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)
        sheet.hide_gridlines(0)
        # In a page's header, & starts a code, and 255 characters are all that fit.
        tag = _("simulated data") if self.simulated else ""
        sheet.set_header(f"&L&B{name[:100].replace('&', '&&')}&R{tag}")
        sheet.set_footer("&L&D&R&P / &N")
        return sheet
