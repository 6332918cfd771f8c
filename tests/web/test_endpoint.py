import asyncio
import json
import socket

import httpx
import polars as pl
import pytest
from typer.testing import CliRunner

import meterdx
from meterdx.diagnosis.track_record import score
from meterdx.releasing.by_hand import rollback
from meterdx.web import create_app, limits
from meterdx.web.endpoint import LIMITS
from meterdx.workspace import Workspace
from meterdx_cli.main import app as command
from tests import pipeline
from tests.web.rig import SETTINGS, served, tickets

(TICKET,) = tickets(1, first=900).drop("fault_type").to_dicts()


def test_the_endpoint_python_and_the_command_give_the_same_rows(client, workspace, tmp_path):
    export, source, output = tickets(40, first=500), tmp_path / "in.csv", tmp_path / "out.parquet"
    export[0, "fault_date"], export[1, "manufacturer"], export[2, "address"] = "soon", "New", None
    export.write_csv(source)
    arguments = ["diagnose", source, "-o", output, "--workspace", workspace.root]
    assert CliRunner().invoke(command, list(map(str, arguments))).exit_code == 0
    champion, written = meterdx.load(workspace.root), pl.read_parquet(output)
    assert champion.diagnose(export.to_pandas()).equals(written)

    answer = client.post("/diagnose", json=export.to_dicts()).json()
    assert answer["champion"] == champion.id
    assert answer["rows"] == json.loads(written.write_json())
    assert written["reasons"].count() == 40
    for at in (1, 2, 39):
        (alone,) = client.post("/diagnose", json=export.row(at, named=True)).json()["rows"]
        assert alone == pytest.approx(answer["rows"][at], abs=1e-6)
    assert client.post("/diagnose", json=[]).json()["rows"] == []


def test_answers_reach_the_track_record_through_one_file(client, workspace):
    for ticket in tickets(5, first=900).to_dicts():
        client.post("/diagnose", json=[ticket])
    assert len([path for path in workspace.root.glob("diagnoses/*") if path.stat().st_size]) == 2
    confirmed = tickets(5, first=900, confirmed=True).with_columns(
        pl.col("fault_date").str.to_date()
    )
    record = score(workspace, confirmed, SETTINGS.fault_types)
    assert (record.kept, record.confirmed) == (125, 5)


def test_it_follows_a_new_champion_a_rollback_and_the_settings(client, workspace, config):
    def answer():
        return client.post("/diagnose", json=TICKET).json()

    first = answer()["champion"]
    run = pipeline.completed(workspace.root, tickets(40, first=520, confirmed=True), SETTINGS)
    assert answer()["champion"] == run.id != first
    rollback(workspace)
    assert answer()["champion"] == first
    config.write_text("[fault_types.names]\nbattery = 'cell'")
    assert "p_cell" in answer()["rows"][0]
    config.write_text("no settings")
    assert client.post("/diagnose", json=TICKET).status_code == 503
    assert client.get("/").status_code == 200


def test_bad_input_is_refused_with_the_name_of_the_field(client):
    lacking = {name: value for name, value in TICKET.items() if name != "manufacturer"}
    for body, status, named in [
        ([lacking], 422, "manufacturer"),
        (TICKET | {"fault_date": "soon"}, 422, "fault_date"),
        (TICKET | {"fault_date": None}, 422, "fault_date"),
        (TICKET | {"fault_date": "03/04/2025"}, 422, "fault_date"),
        (TICKET | {"manufacturer": {"name": "Acme"}}, 422, "manufacturer"),
        (TICKET | {"manufacturer": "x" * 40_000}, 422, "manufacturer"),
        ({}, 422, "fault_date"),
        ([TICKET, 7], 422, "Record 2"),
        ([{}] * (LIMITS.tickets + 1), 413, "10,000"),
        (b"{", 400, "JSON"),
        (b'["\xff"]', 400, "UTF-8"),
        (b"[" * 100_000, 400, "JSON"),
        (b" " * 10_000_001, 413, "10 MB"),
        (iter([b" " * 6_000_000] * 2), 413, "10 MB"),
    ]:
        content = json.dumps(body) if isinstance(body, list | dict) else body
        response = client.post("/diagnose", content=content)
        assert (response.status_code, named in response.json()["detail"]) == (status, True), named
    assert "reasons" in client.post("/diagnose?reasons=7", json=TICKET).json()["detail"]
    assert client.get("/diagnose").status_code == 405


def test_a_request_beyond_the_last_place_is_told_to_come_back(app):
    async def crowd():
        inside, go = asyncio.Semaphore(0), asyncio.Event()

        async def slowly():
            inside.release()
            await go.wait()
            yield b"{"

        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
            posts = (http.post("/meterdx/diagnose", content=slowly()) for _ in range(LIMITS.places))
            slow = asyncio.gather(*posts)
            for _ in range(LIMITS.places):
                await inside.acquire()
            refused = await http.post("/meterdx/diagnose", json=TICKET)
            go.set()
            await slow
            return refused, await http.post("/meterdx/diagnose", json=TICKET)

    refused, later = asyncio.run(crowd())
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert later.status_code == 200


def test_a_sender_that_goes_quiet_is_turned_away(client, monkeypatch):
    monkeypatch.setattr(limits, "SILENT_SECONDS", 0.01)
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as sender:
        sender.sendall(b"POST /meterdx/diagnose HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n[")
        assert sender.makefile().readline().split()[1] == "408"


def test_the_openapi_document_describes_todays_champion(client):
    shapes = client.get("/openapi.json").json()["components"]["schemas"]
    required = {"communication_mode", "manufacturer", "operation_date", "fault_date"}
    assert {*shapes["Ticket"]["required"]} == required
    (row,) = client.post("/diagnose", json=shapes["Ticket"]["examples"]).json()["rows"]
    assert {*row} == {*shapes["Row"]["properties"], *shapes["Ticket"]["properties"]}


def test_before_the_first_run_every_page_says_so(tmp_path):
    with served(create_app(Workspace.create(tmp_path))) as url, httpx.Client(base_url=url) as http:
        for path in ("/", "/runs/", "/studies/", "/upload", "/docs", "/openapi.json"):
            assert http.get(path).status_code == 200
        for response in (http.post("/diagnose", json=TICKET), http.get("/work-list")):
            assert response.status_code == 503
            assert "No model has been trained yet" in response.text
