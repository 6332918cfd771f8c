"""`forget` and `accept`: withdrawing an export, and taking back one that was set aside."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    from meterdx.history import HeldExport, History

ExportArgument = Annotated[str, typer.Argument(help="The export's name, path or hash.")]
HOLDS = "The history now holds {records:,} confirmed and {open:,} open records."


def forget(
    export: ExportArgument,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Withdraw an export from the history, and restore the records that it had corrected."""
    with _changing(workspace, config) as history:
        learned = _champion_learned_from(history.find(export), workspace)
        forgotten = history.forget(export)
        held = _held(history)
    said = f"Withdrew {forgotten.name} ({forgotten.id}). {HOLDS.format(**held)}"
    if learned:
        said += (
            "\nThe champion learned from it: run `meterdx train` to train without this export, "
            "or `meterdx rollback`."
        )
    console(stderr=as_json).print(said)
    if as_json:
        print_json({"forgotten": asdict(forgotten), "champion_learned": learned} | held)


def accept(
    export: ExportArgument,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take back an export that was set aside: its fault types are right, and are to be learned."""
    with _changing(workspace, config) as history:
        found = history.find(export)
        history.take_back([found.id])
        accepted, held = history.find(found.id), _held(history)
    console(stderr=as_json).print(
        f"Took back {found.name} ({found.id}). {HOLDS.format(**held)}\n"
        "The next run learns from it; `meterdx train` starts one now."
        if found.set_aside
        else f"{found.name} ({found.id}) was not set aside, and now never will be."
    )
    if as_json:
        print_json({"accepted": asdict(accepted)} | held)


@contextmanager
def _changing(root: Path, config: Path | None) -> Iterator[History]:
    from meterdx.history import History
    from meterdx.settings import load_settings
    from meterdx.workspace import Workspace

    settings, workspace = load_settings(config), Workspace.open(root)
    if not workspace.exists:
        raise InputError(f"There is no workspace at {root}. Name one with --workspace.")
    with workspace.locked(on_wait=console(stderr=True).print):
        yield History(workspace, settings)


def _held(history: History) -> dict[str, int]:
    counts = history.counts()
    return {
        "exports": counts["exports"],
        "records": counts["records"],
        "open": counts["open_records"],
    }


def _champion_learned_from(export: HeldExport, root: Path) -> bool:
    from meterdx.runs.releases import Releases
    from meterdx.workspace import Workspace

    releases = Releases.load(Workspace.open(root))
    exports = releases.run().manifest.exports if releases.champion else []
    return any(each.sha256 == export.sha256 and not each.set_aside for each in exports)


COMMANDS = (forget, accept)
