"""Who else is at work on a workspace, or was. It needs no import of Prefect."""

import os
from pathlib import Path

from flows.server.environment import URL, prefect_home
from flows.server.identity import identity
from meterdx.system.presence import is_present
from meterdx.workspace import Workspace


def sign_of_serve(workspace: Workspace) -> Path:
    return prefect_home(workspace) / "serving"


def signs_of_runs(workspace: Workspace) -> Path:
    """Under its identity, so that a copy of the workspace does not take them for its own."""
    return prefect_home(workspace) / "running" / identity(workspace)


def has_audience(workspace: Workspace) -> bool:
    """Whether a dashboard would show a run now, or an earlier run's end is still to be told."""
    watched = os.environ.get(URL) or is_present(sign_of_serve(workspace))
    return bool(watched) or any(signs_of_runs(workspace).glob("*"))
