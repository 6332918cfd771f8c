"""The flow that diagnoses one export."""

from pathlib import Path

from flows.server.supervision import supervised_flow
from meterdx.runs.run import Summary
from tasks import results


@supervised_flow
def diagnose(export: Path, output: Path, workspace: Path, config: Path | None = None) -> Summary:
    """Diagnose every row of an export with the champion.

    Args:
        export: The file or folder to diagnose, as a path on the machine that runs the flow.
        output: Where to write the work list: a .csv, .xlsx or .parquet file.
        workspace: The folder with the champion.
        config: The settings file.
    """
    return results.diagnose_export(export, output, workspace, config)
