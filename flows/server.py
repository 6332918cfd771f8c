"""Gives a command a Prefect server to report to."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from flows.environment import configure, prefect_home
from meterdx.isolation import python
from meterdx.workspace import Workspace


@contextmanager
def connected(workspace: Workspace) -> Iterator[None]:
    """Use the server in PREFECT_API_URL, or else start one for as long as the block lasts."""
    configure(workspace)
    if os.environ.get("PREFECT_API_URL"):
        yield
        return
    listener = socket.create_server(("127.0.0.1", 0))
    os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    prefect_home(workspace).mkdir(exist_ok=True)
    with (
        (prefect_home(workspace) / "server.log").open("wb") as log,
        subprocess.Popen(
            [*python("flows.server_process"), str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            env=os.environ | {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"},
        ),
    ):
        listener.close()
        yield
        time.sleep(1)
