"""`rates` and `forecast`: what the register of meters in service and the faults say together."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from meterdx.errors import InputError
from meterdx_cli.terminal import (
    DEFAULT_WORKSPACE,
    ConfigOption,
    JsonOption,
    WorkspaceOption,
    console,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    import polars as pl

    from meterdx.fleet.question import Grounds
    from meterdx.settings import Settings

ExportsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[EXPORT]...", help="Files or folders. Default: the history."),
]
OutputOption = Annotated[
    Path, typer.Option("-o", "--output", metavar="OUT", help="A .csv, .xlsx or .parquet file.")
]
RegisterOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The meters in service. Default: the workspace's register."),
]
AsOfOption = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Use only what was known then. Default: the newest fault's."),
]
ROWS_SHOWN = 15


def rates(
    output: OutputOption,
    exports: ExportsArgument = None,
    register: RegisterOption = None,
    as_of: AsOfOption = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COLUMNS", help="Attributes, joined by commas. Default: the batch."),
    ] = None,
    meters: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a file of the meters concerned by each alert."),
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Failures per meter-year, and alerts on the batches or places that fail too often."""
    from meterdx.fleet import alerts
    from meterdx.fleet.rates import rates as rates_of
    from meterdx.system.storage import plain

    names = _names(by)
    grounds, settings = _study(output, exports, register, as_of, names, workspace, config)
    model, warranty = grounds.model, settings.fleet.warranty_years
    if by is None:
        names = list(model.exposure.family_columns)
    raised = alerts.raise_alerts(model, names, warranty)
    raised.sort(key=alerts.urgency)
    table = rates_of(model, names, raised)
    told = [each.alert for each in raised]
    if meters:
        told = alerts.write_meters(raised, model, grounds.meters, warranty, meters)
    formats = {"meter_years": ",.0f", "failures": ",.0f", "rate": ".2%", "lower": ".2%"}
    formats |= {"upper": ".2%", "ratio": ".2f", "alert": ""}
    _finish(table, names, formats, grounds, output, {"alerts": plain(told)} if as_json else None)


def forecast(
    output: OutputOption,
    exports: ExportsArgument = None,
    register: RegisterOption = None,
    as_of: AsOfOption = None,
    months: Annotated[
        int | None, typer.Option(min=1, max=24, metavar="N", help="How far ahead. Default: 12.")
    ] = None,
    by: Annotated[
        str, typer.Option(metavar="COLUMNS", help="Attributes, month and fault_type, with commas.")
    ] = "month,fault_type",
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Failures to come among the meters in service, with 95% intervals."""
    from meterdx.fleet.forecast import MONTH, Forecast
    from meterdx.schema import FAULT_TYPE

    names = _names(by)
    attributes = [name for name in names if name not in (MONTH, FAULT_TYPE)]
    grounds, settings = _study(output, exports, register, as_of, attributes, workspace, config)
    months = months or settings.fleet.forecast_months
    ahead = Forecast(grounds.model, months)
    total = ahead.table().select("from", "to", "expected", "lower", "upper").row(0, named=True)
    formats = {"expected": ",.1f", "lower": ",", "upper": ","}
    summary = {"months": months, **total} if as_json else None
    _finish(ahead.table(names), names, formats, grounds, output, summary)
    line = "In all, {expected:,.0f} failures from {from} to {to} (95%: {lower:,} to {upper:,})."
    console(stderr=as_json).print(line.format(**total))


def _names(by: str | None) -> list[str]:
    parts = (by or "").replace("，", ",").split(",")
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def _study(
    output: Path,
    exports: list[Path] | None,
    register: Path | None,
    as_of: str | None,
    by: list[str],
    workspace: Path,
    config: Path | None,
) -> tuple[Grounds, Settings]:
    from meterdx.exports import check_table_path, find_exports
    from meterdx.exports.dates import latest_today
    from meterdx.fleet.question import Question, study_fleet
    from meterdx.settings import load_settings
    from meterdx.workspace import Workspace

    try:
        day = date.fromisoformat(as_of) if as_of else None
    except ValueError:
        raise InputError(f"--as-of must be a date such as 2025-12-31, not '{as_of}'.") from None
    if day and day > latest_today():
        raise InputError(f"--as-of {day} is in the future.")
    settings = load_settings(config)
    check_table_path(output, find_exports([*(exports or []), *filter(None, [register])]))
    question = Question(Workspace.open(workspace), settings, exports or [], register, day, by)
    return study_fleet(question, console(stderr=True).print), settings


def _finish(
    table: pl.DataFrame,
    by: list[str],
    formats: dict[str, str],
    grounds: Grounds,
    output: Path,
    summary: dict[str, Any] | None,
) -> None:
    """Write the table and show its first rows. `summary` is for --json, and None without it."""
    from meterdx.exports import write_table
    from meterdx.system.storage import plain
    from meterdx.wording import words

    def cell(value: Any, form: str = "") -> str:
        if isinstance(value, bool):
            return "yes" * value
        return "" if value is None else format(value, form)

    write_table(table, output)
    out, notes = console(stderr=summary is not None), [words(note) for note in grounds.notes]
    out.print("\n".join([*notes, ""]))
    rows = [
        [" / ".join(cell(row[name]) for name in by) or "all"]
        + [cell(row[name], form) for name, form in formats.items()]
        for row in table.head(ROWS_SHOWN).iter_rows(named=True)
    ]
    print_table(out, [" / ".join(by), *formats], rows)
    out.print(f"\nWrote {table.height:,} row{'s' * (table.height != 1)} to {output}")
    if summary is not None:
        match = grounds.match
        facts = {"output": str(output), "rows": table.height, "by": by, "notes": notes}
        facts |= {"as_of": grounds.model.seen.as_of, "faults": match.faults}
        print_json(facts | {"matched": match.faults - match.unmatched} | plain(match) | summary)


COMMANDS = (rates, forecast)
