"""Sets up the demo: a simulated fleet in a workspace that holds nothing else."""

import json
from pathlib import Path

from meterdx.errors import InputError
from meterdx.exports import write_table
from meterdx.simulation.register import register_for
from meterdx.simulation.simulator import SLOW_LABORATORY, Fleet, simulate
from meterdx.workspace import Workspace

FLEET = Fleet(
    tickets=True, symptoms="en", alarm_codes=True, delays=SLOW_LABORATORY, open_share=0.002
)
# The register has ten times the rows, and above this many would not fit in memory.
MAX_ROWS_WITH_REGISTER = 1_000_000
SETTINGS = """\
[columns]
text = ["symptom", "alarm_codes"]
keep = ["address"]

[fleet]
warranty_years = 5
{register}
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
    title = f"# For the fleet of `meterdx demo --rows {rows} --seed {seed}`.\n"
    if config.exists() and not config.read_text(encoding="utf-8").startswith(title):
        raise InputError(f"{root} holds another simulated fleet. Delete it, or use --workspace.")
    simulation, setting = simulate(rows, seed, FLEET), ""
    write_table(simulation.export, workspace.simulated_export)
    if rows <= MAX_ROWS_WITH_REGISTER:
        register = workspace.root.absolute() / "simulated-register.parquet"
        write_table(register_for(simulation, seed), register)
        setting = f"register_path = {json.dumps(str(register), ensure_ascii=False)}\n"
    config.write_text(title + SETTINGS.format(register=setting), encoding="utf-8")
    return workspace, config
