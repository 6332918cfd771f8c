"""One real `serve`, started among a stranger's modules, with a schedule that fires every minute."""

import socket

import httpx
import polars as pl
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.flows.rig import until

STAGES = {"ingest", "clean", "screen", "split", "train linear", "evaluate", "release", "report"}


@pytest.fixture(scope="module")
def serve(shared_site):
    (shared_site.folder / "flows").mkdir()
    for name in ("tasks.py", "flows/__init__.py"):
        (shared_site.folder / name).write_text("raise SystemExit('not ours')")
    schedule = {"METERDX_SERVE__DAILY": "* * * * *", "METERDX_SERVE__TIMEZONE": "Asia/Shanghai"}
    serve = shared_site.serve(env=schedule)
    yield serve
    serve.process.terminate()
    serve.ends_with(0)


@pytest.fixture(scope="module")
def trained(serve, shared_site):
    """A run before any export has come, and then one that is given an export."""
    idle = serve.api.start("retrain/daily")
    serve.api.end_of(idle)
    run = serve.api.start("retrain/manual", exports=["export.csv"])
    serve.api.end_of(run)
    return idle, run


def test_an_empty_inbox_is_no_failure(serve, trained, shared_site):
    assert serve.api.end_of(trained[0])["type"] == "COMPLETED"
    until(lambda: "No export has come" in serve.api.log(trained[0]))
    assert not shared_site.webhook.messages


def test_a_manual_run_completes_with_named_tasks_and_artifacts(serve, trained):
    run = trained[1]
    assert serve.api.end_of(run)["type"] == "COMPLETED"
    until(lambda: serve.api.tasks(run).get("report") == "COMPLETED")
    assert serve.api.tasks(run).keys() >= STAGES
    assert set(serve.api.tasks(run).values()) == {"COMPLETED"}
    artifacts = {each["key"]: each["data"] for each in serve.api.of(run, "artifacts")}
    assert artifacts.keys() >= {"row-counts", "screening", "leaderboard", "confusion-matrix"}
    assert artifacts["training"] == 100


def test_diagnosing_keeps_the_meaning_of_relative_paths(serve, trained, shared_site):
    run = serve.api.start("diagnose/manual", export="export.csv", output="list.csv")
    assert serve.api.end_of(run)["type"] == "COMPLETED"
    assert pl.read_csv(shared_site.folder / "list.csv", infer_schema=False).height == 2000


def test_a_command_reports_to_the_running_serve(serve, trained, shared_site):
    (shared_site.folder / "bad.csv").write_text("nothing,of\nany,use\n")
    shared_site.start("train", "bad.csv").ends_with(2)
    (failed,) = serve.api.runs(state={"type": {"any_": ["FAILED"]}})
    assert "bad.csv" in failed["state"]["message"]
    assert shared_site.webhook.events() == ["run-failed"]


def test_the_schedule_fires(serve):
    (schedule,) = serve.api("/deployments/name/retrain/daily")["schedules"]
    assert schedule["schedule"]["timezone"] == "Asia/Shanghai"
    done = {"type": {"any_": ["COMPLETED"]}}
    until(lambda: serve.api.runs(tags={"all_": ["auto-scheduled"]}, state=done))


FOREIGN = [
    {"origin": "https://example.org"},
    {"origin": "http://127.0.0.1:1"},
    {"origin": "null"},
    {"sec-fetch-site": "same-site", "sec-fetch-dest": "script"},
    {"host": "rebound.example", "origin": "http://rebound.example"},
    {"host": "127.0.0.1.rebound.example"},
]


@pytest.mark.parametrize("headers", FOREIGN, ids=str)
@pytest.mark.parametrize("server", ["serve", "temporary"])
def test_another_origin_can_neither_read_nor_write(serve, prefect_server, server, headers):
    url = serve.api.url if server == "serve" else prefect_server["PREFECT_API_URL"]
    with httpx.Client(base_url=url, trust_env=False) as client:
        assert client.get("/admin/settings", headers=headers).status_code == 403
        # Without a content type, a browser sends this without asking first.
        planted = client.post("/flows/", content='{"name": "planted"}', headers=headers)
        assert planted.status_code == 403
        own = {"origin": url.removesuffix("/api"), "sec-fetch-site": "same-origin"}
        assert client.get("/flows/name/planted", headers=own).status_code == 404


def test_only_the_dashboard_may_open_a_websocket(serve):
    address = serve.api.url.replace("http", "ws") + "/events/out"
    with connect(address, origin=serve.url, subprotocols=["prefect"], proxy=None):
        pass
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin="http://127.0.0.1:1", subprotocols=["prefect"], proxy=None)


def test_it_listens_on_loopback_alone(serve):
    sockets = psutil.Process(serve.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


def test_a_workspace_is_served_once(serve, shared_site):
    assert "already running" in shared_site.start("serve", "--port", 0).ends_with(1).said


def test_a_port_in_use_is_a_clear_error(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = site.start("serve", "--port", taken.getsockname()[1]).ends_with(2).said
    assert "in use" in said


def test_another_address_needs_a_password(site):
    assert "password" in site.start("serve", "--host", "0.0.0.0").ends_with(2).said
