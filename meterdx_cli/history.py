"""`forget`."""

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
    pass

LINES_SHOWN = 10
PROBLEMS_LISTED = 1000


def forget(
    export: Annotated[str, typer.Argument(help="The export's name, path or hash.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Withdraw an export from the history, and restore the records that it had corrected."""
    from meterdx.history import History
    from meterdx.settings import load_settings
    from meterdx.workspace import Workspace

    settings = load_settings(config)
    opened = Workspace.open(workspace)
    if not opened.exists:
        raise InputError(f"There is no workspace at {workspace}. Name one with --workspace.")
    with opened.locked(on_wait=console(stderr=True).print):
        history = History(opened, settings)
        forgotten = history.forget(export)
        counts = history.counts()
    console(stderr=as_json).print(
        f"Withdrew {forgotten['name']}. The history now holds {counts['records']:,} confirmed and "
        f"{counts['open_records']:,} open records.\nThe champion keeps what it learned: run "
        "`meterdx train` to train without this export, or `meterdx rollback`."
    )
    if as_json:
        held = {"records": counts["records"], "open": counts["open_records"]}
        print_json({"forgotten": forgotten, "exports": counts["exports"]} | held)


COMMANDS = (forget,)
