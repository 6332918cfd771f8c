"""`diagnose`, `status`, `promote` and `rollback`."""

import os
from collections.abc import Callable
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
)

if TYPE_CHECKING:
    from meterdx.runs.releases import Decision
    from meterdx.workspace import Workspace


def diagnose(
    export: Annotated[Path, typer.Argument(metavar="EXPORT", help="A file or a folder.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="A .csv, .xlsx or .parquet file.")],
    reasons: Annotated[bool, typer.Option(help="Say what weighed most.")] = True,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Diagnose every row of an export with the champion."""
    from meterdx.diagnosis.champion import Champion

    summary = Champion(workspace, config).write_work_list(export, output, reasons=reasons)
    lines = [f"Diagnosed {summary['rows']:,} rows with champion {summary['champion']}: {output}"]
    lines += ["Expected faults:"]
    lines += [f"  {count:>11,.1f}  {name}" for name, count in summary["expected_faults"].items()]
    if summary["expected_no_fault"]:
        lines.append(f"  {summary['expected_no_fault']:>11,.1f}  no fault (not stocked)")
    console(stderr=as_json).print("\n".join(lines + summary["notes"]))
    if as_json:
        print_json(summary)


def status(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the champion, the history and what needs attention. Exits 1 if it has gone stale."""
    from meterdx.reporting.status import status as read_status
    from meterdx.workspace import Workspace

    operation = None
    # Loading settings doubles this command's time, so it is done only if there are any.
    if config or Path("meterdx.toml").exists() or any(v.startswith("METERDX_") for v in os.environ):
        from meterdx.settings import load_settings

        operation = load_settings(config).operation
    state = read_status(Workspace.open(workspace), operation)
    console(stderr=as_json).print("\n".join(_describe(state)))
    if as_json:
        print_json(state)
    raise typer.Exit(int(state["stale"]))


def promote(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or its number.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Make a run's model the champion. Daily runs refresh it from then on."""
    from meterdx.releasing import by_hand

    _by_hand(workspace, lambda opened: by_hand.promote(opened, run), as_json=as_json)


def rollback(workspace: WorkspaceOption = DEFAULT_WORKSPACE, as_json: JsonOption = False) -> None:
    """Go back to the previous champion, and keep it until a run is promoted by hand."""
    from meterdx.releasing import by_hand

    _by_hand(workspace, by_hand.rollback, as_json=as_json)


def _by_hand(root: Path, decide: Callable[[Workspace], Decision], *, as_json: bool) -> None:
    from meterdx.stages.pipeline import refresh_latest
    from meterdx.workspace import Workspace

    workspace = Workspace.open(root)
    if not workspace.exists:
        raise InputError(f"There is no workspace at {root}. Name one with --workspace.")
    with workspace.locked(on_wait=console(stderr=True).print):
        decision = decide(workspace).summary()
        refresh_latest(workspace)
    console(stderr=as_json).print(f"The champion is now {decision['run']}. {decision['reason']}")
    if as_json:
        print_json(decision | {"champion": decision["run"]})


def _describe(state: dict[str, Any]) -> list[str]:
    lines = [f"Workspace: {state['workspace']}{' (simulated data)' * state['simulated']}"]
    if state["champion"]:
        pinned = ", pinned by a rollback" * state["pinned"]
        scores = "accuracy {accuracy:.3f}, macro-F1 {macro_f1:.3f}, log loss {log_loss:.3f}"
        lines.append(f"Champion:  {state['champion']} ({state['kind']}{pinned})")
        lines.append(f"           {scores.format(**state['scores'])} on its test rows")
    else:
        lines.append("Champion:  none yet; run `meterdx train EXPORT`")
    confirmed, still_open = (
        "unknown" if state[key] is None else f"{state[key]:,}" for key in ("records", "open")
    )
    lines.append(
        f"History:   {confirmed} confirmed and {still_open} open records from "
        f"{state['exports']:,} exports"
    )
    late = " That is too long ago." if state["overdue"] and state["last_success"] else ""
    lines.append(f"Last success: {state['last_success'] or 'never'}.{late}")
    if state["attention"]:
        lines += ["\nNeeds attention:", *(f"  {line}" for line in state["attention"])]
    if state["runs"]:
        lines.append("\nLast runs:")
        lines += [f"  {r['run']}  {r['state']}  {r.get('error') or ''}" for r in state["runs"]]
    if state["decisions"]:
        lines.append("\nLast decisions:")
        lines += ["  {run}  {action}: {reason}".format(**each) for each in state["decisions"]]
    return [line.rstrip() for line in lines]


COMMANDS = (diagnose, status, promote, rollback)
