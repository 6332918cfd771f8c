"""Sets up the demo: a simulated fleet in a workspace that holds nothing else."""

from pathlib import Path

from meterdx.errors import InputError
from meterdx.exports import write_table
from meterdx.history import History
from meterdx.settings import Settings
from meterdx.simulator import simulate
from meterdx.workspace import Workspace

SETTINGS = """\
[actions]
"overload burn-out" = "Replace the meter; check the load and the terminals"
battery = "Replace the battery"
"pulse sampling" = "Replace the meter; send it to the test lab"
clock = "Set the clock; check the battery"
communication = "Swap the communication module"
electromechanical = "Replace the meter"
"""


def prepare_demo(root: Path, rows: int, seed: int) -> tuple[Workspace, Path, Path]:
    """The demo's workspace, export and settings file.

    The workspace is `root`/demo, so that `root` stays free for real exports.
    """
    if not Workspace.open(root).is_demo:
        root /= "demo"
    workspace = Workspace.create(root, demo=True)
    if not workspace.is_demo:
        raise InputError(f"{root} holds real records. Name another folder with --workspace.")
    export, config = (
        workspace.root / f"simulated-{rows}-{seed}.csv",
        workspace.root / "meterdx.toml",
    )
    if any(each["name"] != export.name for each in History(workspace, Settings()).exports()):
        raise InputError(f"{root} holds another simulated fleet. Delete it, or use --workspace.")
    write_table(simulate(rows, seed).export, export)
    config.write_text(SETTINGS, encoding="utf-8")
    return workspace, export, config
