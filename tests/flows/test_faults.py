"""Commands that are killed, interrupted, crowded or misdirected."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from meterdx.workspace import Workspace
from tests.flows.rig import FINAL, is_gone, recorded, until


def states(workspace, table):
    return [state for _, state in recorded(workspace, table)]


@pytest.fixture
def dead_end():
    """The address of a port that is ours and refuses every connection."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


def test_a_killed_run_is_marked_crashed_and_the_next_carries_on(site, dead_end):
    # None of these may draw the run away from the workspace's own database.
    (site.folder / ".env").write_text(
        f"PREFECT_API_URL=http://{dead_end}/api\n"
        "PREFECT_API_DATABASE_CONNECTION_URL=sqlite+aiosqlite:///theirs.db\n"
    )
    (site.folder / "prefect.toml").write_text(f'api.url = "http://{dead_end}/api"\n')
    proxy = dict.fromkeys(("http_proxy", "HTTPS_PROXY", "ALL_PROXY"), f"http://{dead_end}")
    misleading = proxy | {"no_proxy": "", "NO_PROXY": "", "PREFECT_PROFILE": "cloud"}
    (site.folder / "export.csv").rename(site.inbox / "export.csv")
    (site.inbox / "bad.csv").write_text("nothing,of\nany,use\n")

    killed = site.start("train", env=misleading)
    killed.says("linear: refitting")
    trainer = killed.trainer()
    trainer.suspend()
    until(lambda: ("refit linear", "RUNNING") in recorded(site.workspace, "task_run"))
    killed.process.kill()
    until(lambda: is_gone(trainer))
    (run,) = (site.workspace / "runs").iterdir()
    trained = (run / "stages" / "train-trial-linear.json").stat().st_mtime_ns

    resumed = site.start("train", "--json", env=misleading).ends_with(0)
    assert resumed.json["champion"] == run.name
    assert (run / "stages" / "train-trial-linear.json").stat().st_mtime_ns == trained
    assert states(site.workspace, "flow_run") == ["CRASHED", "COMPLETED"]
    tasks = recorded(site.workspace, "task_run")
    assert [task for task in tasks if task[1] != "COMPLETED"] == [("refit linear", "CRASHED")]
    assert tasks[-1] == ("report", "COMPLETED")
    assert site.webhook.events() == ["export-refused", "run-crashed"]
    stored = (path.read_bytes() for path in site.workspace.rglob("*") if path.is_file())
    assert not any(b"s3cret" in content for content in stored)


def test_a_run_waits_for_the_lock_and_retries_a_killed_trainer(site, prefect_server):
    with Workspace.create(site.workspace).locked():
        train = site.start("train", "export.csv", "--json", env=prefect_server)
        train.says("Another run is using this workspace")
        assert not (site.workspace / "history").exists()
    train.trainer().kill()
    train.ends_with(0)
    assert train.said.count("linear: training") == 2
    assert {entry["status"] for entry in train.json["leaderboard"]} == {"ok"}


def test_a_server_that_does_not_answer_is_a_clear_error(site, dead_end):
    elsewhere = {"PREFECT_API_URL": f"http://{dead_end}/api"}
    said = site.start("train", "export.csv", env=elsewhere).ends_with(2).said
    assert f"Cannot use the Prefect server at http://{dead_end}/api" in said
    assert site.webhook.events() == ["run-failed"]


@pytest.mark.long
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_ends_its_trainers_and_its_records(site, stop):
    train = site.start("train", "export.csv")
    trainer = train.trainer()
    trainer.suspend()
    train.signal_all(stop) if stop == signal.SIGINT else train.process.terminate()
    train.ends_with(128 + stop)
    assert is_gone(trainer)
    assert states(site.workspace, "flow_run") == ["CRASHED"]
    assert {*states(site.workspace, "task_run")} <= {*FINAL}


@pytest.mark.long
def test_a_hung_trainer_fails_alone(site):
    train = site.start("train", "export.csv", "--models", "linear,svm", "--json")
    trainer = train.trainer("svm")
    trainer.suspend()
    board = {entry["model"]: entry for entry in train.ends_with(0).json["leaderboard"]}
    assert "hung" in board["svm"]["notes"][0]
    assert board["linear"]["status"] == "ok"
    assert is_gone(trainer)


@pytest.mark.long
def test_two_first_commands_at_once(site):
    both = [site.start("train", "export.csv", "--json") for _ in range(2)]
    assert sorted(train.ends_with(0).json["unchanged"] for train in both) == [False, True]
    assert states(site.workspace, "flow_run") == ["COMPLETED"] * 2
    assert {*states(site.workspace, "task_run")} == {"COMPLETED"}


@pytest.mark.long
def test_a_kill_while_the_database_is_made_needs_no_clean_up(site):
    killed = site.start("train", "export.csv")
    while not (site.workspace / "prefect" / "prefect.db-wal").exists():
        assert killed.process.poll() is None
    killed.process.kill()
    site.start("train", "export.csv").ends_with(0)
    assert (site.workspace / "prefect" / "migrated.json").exists()


@pytest.mark.long
def test_old_runs_leave_prefects_database(site):
    site.start("train", "export.csv").ends_with(0)
    with closing(sqlite3.connect(site.workspace / "prefect" / "prefect.db")) as database, database:
        database.execute("UPDATE flow_run SET end_time = '2020-01-01 00:00:00.000000'")
    site.start("train").ends_with(0)
    assert states(site.workspace, "flow_run") == ["COMPLETED"]
    assert recorded(site.workspace, "task_run") == [("ingest", "COMPLETED")]


@pytest.fixture
def small_disk(site):
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", site.workspace]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    yield
    site.close()
    subprocess.run(["umount", "--lazy", site.workspace], check=True)


def fill(folder):
    with (folder / "ballast").open("wb", buffering=0) as ballast:
        os.write(ballast.fileno(), bytes(48 * 2**20))


@pytest.mark.long
@pytest.mark.usefixtures("small_disk")
def test_serve_tells_of_a_full_disk_and_goes_on_once_there_is_room(site):
    serve = site.serve()
    fill(site.workspace)
    until(lambda: site.webhook.events() == ["disk-full"])
    (site.workspace / "ballast").unlink()
    run = serve.api.start("retrain/manual", exports=["export.csv"])
    assert serve.api.end_of(run)["type"] == "COMPLETED"


@pytest.mark.long
@pytest.mark.usefixtures("small_disk")
@pytest.mark.parametrize("moment", ["", "The history holds", "linear: refitting"])
def test_a_full_disk_is_told_in_words_and_mends_with_room(site, moment):
    champion = site.start("train", "export.csv", "--json").ends_with(0).json["champion"]
    train = site.start("train", "--force")
    train.says(moment)
    train.process.send_signal(signal.SIGSTOP)
    fill(site.workspace)
    train.process.send_signal(signal.SIGCONT)
    assert "is full" in train.ends_with(1).said.splitlines()[-1]
    assert "run-failed" in site.webhook.events()
    diagnosis = site.start("diagnose", "export.csv", "-o", "list.csv", "--json").ends_with(0)
    assert diagnosis.json["champion"] == champion

    (site.workspace / "ballast").unlink()
    assert site.start("train", "--force", "--json").ends_with(0).json["promoted"]
    assert {*states(site.workspace, "flow_run")} <= {*FINAL}
