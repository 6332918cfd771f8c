"""What runs in the process that diagnoses an uploaded file."""

from pathlib import Path

from meterdx.diagnosis.champion import Champion
from meterdx.errors import InputError
from meterdx.runs.run import Summary


def write_work_list(
    workspace: str, config: str | None, export: str, output: str, most: int
) -> Summary:
    champion = Champion(workspace, config)
    try:
        exports = champion.read(export)
    except InputError as error:
        return {"refused": str(error)}
    if (rows := exports[0].rows.height) > most:
        return {"rows": rows}
    return champion.write(champion.work_list(exports), Path(output))
