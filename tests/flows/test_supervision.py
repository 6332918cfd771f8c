"""Flows in this process, on a real server that others use too."""

import json
import os
import shutil
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import pytest

from flows.server.connection import connected
from flows.server.identity import identity
from flows.server.serving import serve
from meterdx.errors import MeterdxError
from meterdx.reporting.notify import Notifier
from meterdx.settings import Settings
from meterdx.workspace import Workspace
from tests.fleet import easy_export
from tests.flows.rig import Api
from tests.pipeline import released, settings_with


@pytest.fixture
def workspace(tmp_path):
    return Workspace.create(tmp_path / "ours")


@pytest.fixture
def api(prefect_server, workspace, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", prefect_server["PREFECT_API_URL"])
    with connected(workspace) as server:
        yield Api(server.url)


def test_a_workspace_keeps_its_identity_when_moved_and_a_copy_gets_another(workspace, tmp_path):
    own = identity(workspace)
    moved = Workspace(workspace.root.rename(tmp_path / "moved"))
    shutil.copytree(moved.root, workspace.root)
    assert identity(moved) == own != identity(workspace)


def test_only_this_workspaces_own_orphans_are_closed(api, workspace, webhook, monkeypatch):
    from flows.server import supervision

    def running(tags, path=workspace.root):
        flow = api("/flows/", {"name": "retrain"})["id"]
        run = {"flow_id": flow, "tags": tags, "parameters": {"workspace": str(path)}}
        return api("/flow_runs/", run | {"state": {"type": "RUNNING"}})["id"]

    ours = [identity(workspace)]
    runs = [running(ours), running([]), running(["workspace-of-another"]), running(ours, "/other")]
    monkeypatch.setattr(supervision, "START_UP", timedelta(0))
    supervision.close_orphans(Notifier(workspace, webhook.url))
    states = [api(f"/flow_runs/{run}")["state_type"] for run in runs]
    assert states == ["CRASHED", "RUNNING", "RUNNING", "RUNNING"]
    assert webhook.events() == ["run-crashed"]


def test_a_run_that_is_just_ending_is_no_orphan(api, workspace, webhook, monkeypatch):
    from prefect.flow_engine import FlowRunEngine

    from flows.server import supervision

    def another_starts_first(engine, result):
        supervision.close_orphans(Notifier(workspace, webhook.url))
        return store_the_end(engine, result)

    @supervision.supervised_flow
    def brief(workspace: Path, export: Path, config: Path | None = None):
        return "done"

    store_the_end = FlowRunEngine.handle_success
    monkeypatch.setattr(FlowRunEngine, "handle_success", another_starts_first)
    monkeypatch.setattr(supervision, "START_UP", timedelta(0))
    assert brief(workspace.root, Path(os.fsdecode("故障.csv".encode("gbk")))) == "done"
    supervision.close_orphans(Notifier(workspace, webhook.url))
    (run,) = api.runs(tags={"all_": [identity(workspace)]})
    states = api(f"/flow_run_states/?flow_run_id={run['id']}")
    assert [state["type"] for state in states] == ["PENDING", "RUNNING", "COMPLETED"]
    assert not webhook.messages


def test_a_run_that_is_cancelled_after_its_release_leaves_no_stale_list(api, workspace):
    from flows.retrain import retrain

    run = released(workspace.root, easy_export(400), settings_with())
    cancelled = SimpleNamespace(id=uuid4(), parameters={"workspace": f"{workspace.root}\n"})
    for hook in retrain.on_cancellation_hooks:
        hook(retrain, cancelled, None)
    assert run.id in (workspace.latest / "report.html").read_text("utf-8")


def test_a_server_that_is_down_is_tried_again_and_told_once(
    workspace, webhook, dead_end, monkeypatch
):
    monkeypatch.setenv("PREFECT_API_URL", f"http://user:s3cret@{dead_end}/api")
    settings = Settings().changed({"operation": {"webhook": webhook.url}})
    for _ in range(2):
        with pytest.raises(MeterdxError, match=f"server at http://{dead_end}/api") as raised:
            serve(workspace, None, settings, on_ready=print, on_run=None)
        assert raised.value.exit_code == 1
    with pytest.raises(MeterdxError), connected(workspace, settings):
        pass
    assert webhook.events() == ["serve-stopped", "run-failed"]
    assert "s3cret" not in json.dumps(webhook.messages)


def test_an_old_server_is_told_which_version_is_needed(workspace, monkeypatch):
    class Old(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'"3.4.25"')

    with HTTPServer(("127.0.0.1", 0), Old) as old:
        threading.Thread(target=old.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{old.server_port}/api")
        with pytest.raises(MeterdxError, match=r"3\.4\.25, .* needs 3\.10"), connected(workspace):
            pass
        old.shutdown()
