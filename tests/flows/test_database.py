"""Which database meterdx's own server takes, and which it leaves alone."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from flows.server.database import DATABASE, MARK, choose_database, prepare_database
from meterdx.errors import MeterdxError
from tests.flows.rig import until


def test_a_file_that_meterdx_did_not_make_is_not_touched(tmp_path, monkeypatch):
    (tmp_path / "prefect.db").write_text("theirs")
    monkeypatch.setenv(DATABASE, choose_database(tmp_path))
    with pytest.raises(MeterdxError, match="not made by meterdx"):
        prepare_database(tmp_path)
    assert (tmp_path / "prefect.db").read_text() == "theirs"


@pytest.fixture
def postgres():
    """A cluster of its own on loopback: its address, and a function that runs SQL there."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL is not installed")
    programs = Path(found[0]).resolve().parent
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None

    def sql(statement):
        psql = [programs / "psql", "-XAt", "-h", "127.0.0.1", "-p", port, "-U", "ops", "postgres"]
        return subprocess.run([*psql, "-c", statement], capture_output=True, text=True).stdout

    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())
        options = {"user": user, "cwd": folder, "env": os.environ | {"LC_ALL": "C"}}
        made = ["-D", folder, "-U", "ops", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([programs / "initdb", *made], check=True, **options)
        where = ["-D", folder, "-k", folder, "-h", "127.0.0.1", "-p", port, "-F"]
        with subprocess.Popen([programs / "postgres", *where], **options) as server:
            until(lambda: sql("SELECT 1"))
            yield f"postgresql+asyncpg://ops@127.0.0.1:{port}/postgres", sql
            server.send_signal(signal.SIGINT)


@pytest.mark.long
def test_postgresql_is_used_if_it_is_empty_or_marked(postgres, new_site, monkeypatch):
    url, sql = postgres
    new_site.start("train", "export.csv", env={DATABASE: url}).ends_with(0)
    assert sql("SELECT name, state_type FROM flow_run") == "trained 00001, promoted|COMPLETED\n"
    assert sql("SELECT DISTINCT state_type FROM task_run") == "COMPLETED\n"
    assert not (new_site.workspace / "prefect" / "prefect.db").exists()

    # Without the mark it is any other installation's, with a run that meterdx would vacuum.
    sql("DROP TABLE meterdx; UPDATE flow_run SET end_time = '2020-01-01'")
    assert MARK in new_site.start("train", "export.csv", env={DATABASE: url}).ends_with(0).said
    assert sql("SELECT name FROM flow_run") == "trained 00001, promoted\n"

    sql(MARK)
    monkeypatch.setenv(DATABASE, url)
    assert choose_database(new_site.workspace) == url
