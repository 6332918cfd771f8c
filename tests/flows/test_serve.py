"""One real `serve`, started among a stranger's modules."""

import re
import socket
import sqlite3
import threading
from contextlib import closing

import httpx
import polars as pl
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from flows.server import serving
from meterdx.errors import MeterdxError
from meterdx.settings import Settings
from meterdx.workspace import Workspace
from tests.flows.rig import until

STAGES = {"ingest", "clean", "screen", "split", "train linear", "evaluate", "release", "report"}


@pytest.fixture(scope="module")
def serve(shared_site):
    (shared_site.folder / "flows").mkdir()
    for name in ("tasks.py", "flows/__init__.py"):
        (shared_site.folder / name).write_text("raise SystemExit('not ours')")
    export = pl.read_csv(shared_site.folder / "export.csv", infer_schema=False)
    # The note gives the answer away, so that the run has something to say about it.
    note = pl.format("canary{} seen", pl.col("fault_type").str.len_chars())
    export.with_columns(note=note, address=pl.lit("7 Canary Lane")).write_csv(
        shared_site.folder / "export.csv"
    )
    with (shared_site.folder / "meterdx.toml").open("a") as settings:
        settings.write('[columns]\ntext = ["note"]\nkeep = ["address"]\n')
    serve = shared_site.serve()
    yield serve
    serve.process.terminate()
    serve.ends_with(0)


@pytest.fixture(scope="module")
def trained(serve):
    run = serve.api.start("retrain/manual", exports=["export.csv\n"])
    assert serve.api.end_of(run)["name"] == "Completed", serve.api.log(run)
    return run


def test_a_run_shows_its_outcome_its_tasks_and_its_artifacts(serve, trained):
    assert serve.api.name(trained) == "trained 00001, promoted"
    until(lambda: set(serve.api.tasks(trained).values()) == {"COMPLETED"})
    until(lambda: serve.api.tasks(trained).keys() >= STAGES)
    artifacts = serve.api.artifacts(trained)
    assert artifacts.keys() >= {"row-counts", "screening", "leaderboard", "confusion-matrix"}
    assert artifacts["training"] == 100
    assert follow(serve, artifacts["attention"]).headers["content-type"].startswith("text/html")


def follow(serve, artifact):
    link = re.search(r"\]\((.+)\)", artifact)[1]
    return httpx.get(serve.url + link, trust_env=False).raise_for_status()


def test_a_diagnosis_is_written_where_asked_and_can_be_downloaded(serve, trained, shared_site):
    run = serve.api.start("diagnose/manual", export="export.csv", output="list.csv")
    assert serve.api.end_of(run)["type"] == "COMPLETED"
    written = (shared_site.folder / "list.csv").read_bytes()
    assert pl.read_csv(written, infer_schema=False).height == 2000
    assert follow(serve, serve.api.artifacts(run)["diagnosis"]).content == written


def test_a_night_whose_only_export_is_refused_shows_everywhere(serve, trained, shared_site):
    export = pl.read_csv(shared_site.folder / "export.csv", infer_schema=False).head(50)
    export.with_columns(fault_date="address").write_csv(shared_site.inbox / "bad.csv")
    run = serve.api.start("retrain/daily")
    end = serve.api.end_of(run)
    assert (end["type"], end["name"]) == ("FAILED", "NoUsableExport")
    assert serve.api.name(run) == "export refused"
    assert "bad.csv" in end["message"]
    assert "bad.csv" in serve.api.artifacts(run)["attention"]
    assert "bad.csv" in (shared_site.workspace / "latest" / "report.html").read_text("utf-8")
    assert "bad.csv" in shared_site.start("status", "--json").ends_with(0).json["attention"][0]

    # A command reports to the running `serve`, and still exits 0 and prints its summary.
    assert shared_site.start("train", "--json").ends_with(0).json["unchanged"]
    (again,) = serve.api.runs(state={"name": {"any_": ["NeedsAttention"]}})
    assert (again["name"], again["state_type"]) == ("nothing new", "COMPLETED")
    (message,) = [each for each in shared_site.webhook.messages if "bad.csv" in each["text"]]
    assert message["link"] == f"{serve.url}/meterdx/"


def test_no_tickets_text_is_told_logged_or_shown(serve, trained, shared_site):
    tables = ("artifacts", "logs", "flow_runs", "task_runs")
    told = [
        serve.said,
        shared_site.webhook.messages,
        *(serve.api(f"/{t}/filter", {}) for t in tables),
    ]
    assert not re.findall(".{0,80}canary.{0,80}", str(told), re.IGNORECASE)


def test_a_mistyped_workspace_fails_the_run_and_is_not_made(serve, shared_site):
    end = serve.api.end_of(serve.api.start("retrain/manual", workspace="artifact"))
    assert end["type"] == "FAILED"
    assert f"no workspace at {shared_site.folder / 'artifact'}" in end["message"]
    assert not (shared_site.folder / "artifact").exists()


def test_the_pause_switch_waits_for_another_writer(serve, shared_site):
    weekly = serve.api("/deployments/name/retrain/weekly")["id"]
    path = shared_site.workspace / "prefect" / "prefect.db"
    with closing(sqlite3.connect(path, timeout=60, check_same_thread=False)) as database:
        database.execute("UPDATE flow SET name = name")
        (writer := threading.Timer(1, database.commit)).start()
        serve.api(f"/deployments/{weekly}", {"paused": True}, "PATCH")
        writer.join()
    assert serve.api(f"/deployments/{weekly}")["paused"]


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
    assert httpx.get(serve.pages, headers=headers, trust_env=False).status_code == 403


def test_only_the_dashboard_may_open_a_websocket(serve):
    address = serve.api.url.replace("http", "ws") + "/events/out"
    with connect(address, origin=serve.url, subprotocols=["prefect"], proxy=None):
        pass
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin="http://127.0.0.1:1", subprotocols=["prefect"], proxy=None)


def test_it_listens_on_loopback_alone(serve):
    sockets = psutil.Process(serve.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


def refusal(folder, **settings):
    """Of a `serve` that stops before it starts a server."""
    given = Settings().changed({"serve": settings})
    with pytest.raises(MeterdxError) as raised:
        serving.serve(Workspace.create(folder), None, given, on_ready=print, on_run=None)
    return str(raised.value)


def test_a_workspace_is_served_once(serve, shared_site):
    assert "already running" in refusal(shared_site.workspace, port=0)


def test_a_port_in_use_is_a_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal(tmp_path, port=taken.getsockname()[1])


def test_another_address_needs_the_dashboards_password(tmp_path):
    assert "serve.auth" in refusal(tmp_path, host="0.0.0.0", reader_auth="crew:word")
