"""Prefect's settings. They are read when Prefect is imported, so this module must not import it."""

import os
from pathlib import Path

from meterdx.workspace import Workspace

# Nothing leaves the machine.
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


def prefect_home(workspace: Workspace) -> Path:
    return workspace.root / "prefect"


def configure(workspace: Workspace) -> None:
    os.environ.update(PRIVATE)
    os.environ.setdefault("PREFECT_HOME", str(prefect_home(workspace)))
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    Path(os.environ["PREFECT_HOME"]).mkdir(parents=True, exist_ok=True)
