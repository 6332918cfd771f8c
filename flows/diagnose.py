"""The flow that diagnoses one export."""

from pathlib import Path

from flows.server.supervision import supervised_flow
from meterdx.runs.run import Summary
from tasks.export import diagnose_export


@supervised_flow
def diagnose(
    export: Path,
    output: Path | None = None,
    workspace: Path = Path("artifacts"),
    config: Path | None = None,
) -> Summary:
    """Diagnose every row of an export with the champion.

    Args:
        export: The file or folder to diagnose, as a path on the machine that runs the flow.
        output: A .csv, .xlsx or .parquet file on that machine. Leave empty to download the list.
        workspace: The folder with the champion.
        config: The settings file.
    """
    return diagnose_export(export, output, workspace, config)
