import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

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
def _hosting(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefect-server")
    command = [sys.executable, "-c", SERVER, folder]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as host:
        url = host.stdout.readline().strip()
        assert url, "the Prefect server did not start"
        blank = tmp_path_factory.mktemp("prefect-database")
        shutil.copy(folder / "prefect" / "migrated.json", blank)
        with closing(sqlite3.connect(folder / "prefect" / "prefect.db")) as database:
            database.execute("VACUUM INTO ?", [str(blank / "prefect.db")])
        yield url, blank


@pytest.fixture(scope="session")
def prefect_server(_hosting):
    """The environment for `meterdx` subprocesses that report to one real server on loopback."""
    return os.environ | {"PREFECT_API_URL": _hosting[0]}


@pytest.fixture(scope="session")
def prefect_database(_hosting):
    """A workspace's `prefect` folder with no run in it. A copy saves the seconds of migrating."""
    return _hosting[1]
