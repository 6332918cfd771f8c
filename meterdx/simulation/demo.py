"""Sets up the demo: a simulated fleet in a workspace that holds nothing else."""

from pathlib import Path

from meterdx.errors import InputError
from meterdx.exports import write_table
from meterdx.simulation.simulator import SLOW_LABORATORY, Fleet, simulate
from meterdx.workspace import Workspace

FLEET = Fleet(
    tickets=True, symptoms="en", alarm_codes=True, delays=SLOW_LABORATORY, open_share=0.002
)
SETTINGS = """\
[columns]
text = ["symptom", "alarm_codes"]
keep = ["address"]

[actions]
"overload burn-out" = "Replace the meter; check the load and the terminals"
battery = "Replace the battery"
"pulse sampling" = "Replace the meter; send it to the test lab"
clock = "Set the clock; check the battery"
communication = "Swap the communication module"
electromechanical = "Replace the meter"
"""


def prepare_demo(root: Path, rows: int, seed: int) -> tuple[Workspace, Path]:
    """The demo's workspace and settings file. Inside a real workspace, it makes one of its own."""
    if Workspace.open(root).exists and not Workspace.open(root).is_demo:
        root /= "demo"
    workspace = Workspace.create(root, demo=True)
    if not workspace.is_demo:
        raise InputError(f"{root} holds real records. Name another folder with --workspace.")
    config = workspace.root / "simulated.toml"
    text = f"# For the fleet of `meterdx demo --rows {rows} --seed {seed}`.\n{SETTINGS}"
    if config.exists() and config.read_text(encoding="utf-8").split("\n")[0] != text.split("\n")[0]:
        raise InputError(f"{root} holds another simulated fleet. Delete it, or use --workspace.")
    config.write_text(text, encoding="utf-8")
    write_table(simulate(rows, seed, FLEET).export, workspace.simulated_export)
    return workspace, config
