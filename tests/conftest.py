import os
import subprocess
import sys

import pytest

from flows.server.environment import keep_private

# Before anything imports Prefect. A developer's own server and settings stay out of the tests.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "METERDX_"))]:
    del os.environ[name]
keep_private()

SERVER = """
import sys
from flows.server.connection import connected
from meterdx.workspace import Workspace

with connected(Workspace.create(sys.argv[1])) as server:
    print(server.url, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """The environment for `meterdx` subprocesses that report to one real server on loopback."""
    command = [sys.executable, "-c", SERVER, tmp_path_factory.mktemp("prefect-server")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as host:
        url = host.stdout.readline().strip()
        assert url, "the Prefect server did not start"
        yield os.environ | {"PREFECT_API_URL": url}
