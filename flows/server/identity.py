"""Tells a workspace from every other on a shared server, whatever their paths."""

from uuid import UUID, uuid4, uuid5

from filelock import FileLock

from flows.server.environment import prefect_home
from meterdx.system.storage import read_typed, write_json
from meterdx.workspace import Workspace

FILE = "identity.json"
PREFIX = "workspace-"


def identity(workspace: Workspace) -> str:
    """The tag of the workspace's deployments and runs.

    It depends on the file's inode, which a move or a new container keeps and a copy does not.
    """
    path = workspace.root / FILE
    with FileLock(prefect_home(workspace) / "identifying"):
        try:
            seed = read_typed(path, UUID)
        except FileNotFoundError, ValueError:
            write_json(path, seed := uuid4())
    return PREFIX + uuid5(seed, str(path.stat().st_ino)).hex[:12]
