"""Commands that are killed, interrupted, crowded or misdirected."""

import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from meterdx.runs.run import Run
from meterdx.workspace import Workspace
from tests.flows.rig import FINAL, is_gone, recorded, until

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def states(workspace, table):
    return [state for _, state in recorded(workspace, table)]


@pytest.fixture
def theirs(site):
    """The database of another Prefect installation."""
    with closing(sqlite3.connect(path := site.folder / "theirs.db")) as database:
        database.execute("CREATE TABLE flow_run (name)")
    return path


@pytest.mark.long
def test_a_killed_run_is_marked_crashed_and_the_next_carries_on(site, dead_end, theirs):
    # None of these may draw the run away from the workspace's own database.
    (site.folder / ".env").write_text(f"PREFECT_API_URL=http://{dead_end}/api\n")
    (site.folder / "prefect.toml").write_text(f'api.url = "http://{dead_end}/api"\n')
    misleading = {
        **dict.fromkeys(("http_proxy", "HTTPS_PROXY", "ALL_PROXY"), f"http://{dead_end}"),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), ""),
        "PREFECT_PROFILE": "cloud",
        "PREFECT_API_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{theirs}",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{theirs}",
        "PREFECT_SERVER_DOCKET_URL": f"redis://{dead_end}",
        **ASCII,
    }
    (site.folder / "export.csv").rename(site.inbox / "故障.csv")
    (site.inbox / "bad.csv").write_text("nothing,of\nany,use\n")
    workspace = site.workspace.rename(site.folder / "电表?a=%20#1")
    command, before = ("train", "--workspace", workspace, "--json"), theirs.read_bytes()

    site.hold("candidate/linear")
    killed = site.start(*command, env=misleading)
    trainer = killed.trainer()
    until(lambda: ("refit linear", "RUNNING") in recorded(workspace, "task_run"))
    killed.process.kill()
    until(lambda: is_gone(trainer))
    (run,) = (workspace / "runs").iterdir()

    site.hold("candidate/linear")
    with Workspace.create(workspace).locked():
        resumed = site.start(*command, env=misleading)
        resumed.says("Another run is using this workspace")
    resumed.trainer().kill()
    assert resumed.ends_with(0).json["champion"] == run.name
    assert "linear: training" not in resumed.said
    assert resumed.said.count("linear: refitting") == 2
    assert recorded(workspace, "flow_run")[1] == ("trained 00001, promoted", "COMPLETED")
    assert states(workspace, "flow_run") == ["CRASHED", "COMPLETED"]
    tasks = recorded(workspace, "task_run")
    assert ("refit linear", "CRASHED") in tasks
    assert {state for _, state in tasks} == {"COMPLETED", "CRASHED"}
    assert tasks[-1] == ("report", "COMPLETED")
    assert site.webhook.events() == ["export-refused", "run-crashed"]
    stored = (path.read_bytes() for path in workspace.rglob("*") if path.is_file())
    assert not any(b"s3cret" in content for content in stored)
    assert theirs.read_bytes() == before
    assert [*site.folder.glob("电表*")] == [workspace]


@pytest.mark.long
def test_a_hung_trainer_fails_alone_and_a_late_stop_leaves_latest_whole(site):
    site.hold("trial/svm", "hang")
    train = site.start("train", "export.csv", "--models", "linear,svm")
    train.says("svm failed: its process hung")
    assert not train.descendants("trainer:svm")
    train.says("was promoted")
    train.process.terminate()
    train.process.wait()
    (run,) = (site.workspace / "runs").iterdir()
    assert run.name in (site.workspace / "latest" / "report.html").read_text("utf-8")
    assert Run(run).complete


@pytest.mark.soak
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_ends_its_trainers_and_its_records(site, stop):
    site.hold()
    train = site.start("train", "export.csv")
    trainer = train.trainer()
    train.signal_all(stop) if stop == signal.SIGINT else train.process.terminate()
    train.ends_with(128 + stop)
    assert is_gone(trainer)
    assert states(site.workspace, "flow_run") == ["CRASHED"]
    assert {*states(site.workspace, "task_run")} <= {*FINAL}


@pytest.mark.soak
def test_two_first_commands_at_once(new_site):
    both = [new_site.start("train", "export.csv", "--json") for _ in range(2)]
    assert sorted(train.ends_with(0).json["unchanged"] for train in both) == [False, True]
    assert states(new_site.workspace, "flow_run") == ["COMPLETED"] * 2
    assert {*states(new_site.workspace, "task_run")} == {"COMPLETED"}


@pytest.mark.soak
def test_a_kill_while_the_database_is_made_needs_no_clean_up(new_site):
    killed = new_site.start("train", "export.csv")
    until((new_site.workspace / "prefect" / "prefect.db-wal").exists, 0.01)
    killed.process.kill()
    new_site.start("train", "export.csv").ends_with(0)
    assert states(new_site.workspace, "flow_run") == ["COMPLETED"]


@pytest.mark.soak
def test_old_runs_leave_prefects_database(site):
    site.start("train", "export.csv").ends_with(0)
    with closing(sqlite3.connect(site.workspace / "prefect" / "prefect.db")) as database, database:
        database.execute("UPDATE flow_run SET end_time = '2020-01-01 00:00:00.000000'")
    site.start("train", "export.csv").ends_with(0)
    assert recorded(site.workspace, "flow_run") == [("nothing new", "COMPLETED")]


@pytest.fixture
def small_disk(site, prefect_database):
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", site.workspace]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    shutil.copytree(prefect_database, site.workspace / "prefect")
    yield
    site.close()
    subprocess.run(["umount", "--lazy", site.workspace], check=True)


def fill(folder):
    with (folder / "ballast").open("wb", buffering=0) as ballast:
        os.write(ballast.fileno(), bytes(64 * 2**20))


@pytest.mark.soak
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
def test_a_full_disk_is_told_in_words_and_mends_with_room(site):
    champion = site.start("train", "export.csv", "--json").ends_with(0).json["champion"]
    site.hold()
    train = site.start("train", "--force")
    trainer = train.trainer()
    fill(site.workspace)
    trainer.resume()
    assert "is full" in train.ends_with(1).said.splitlines()[-1]
    assert "is full" in site.start("train").ends_with(1).said
    assert "run-failed" in site.webhook.events()
    diagnosis = site.start("diagnose", "export.csv", "-o", "list.csv", "--json").ends_with(0)
    assert diagnosis.json["champion"] == champion

    (site.workspace / "ballast").unlink()
    assert site.start("train", "--json").ends_with(0).json["promoted"]
    assert {*states(site.workspace, "flow_run")} <= {*FINAL}
