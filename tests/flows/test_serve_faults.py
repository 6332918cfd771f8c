"""`serve` over a long life: downtime, cancels, neighbours, stops, kills and restarts."""

import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import urlsplit

import httpx
import pytest

from tests.flows.rig import FINAL, is_gone, recorded, until

SCHEDULED = {"state": {"type": {"any_": ["SCHEDULED"]}}}


@pytest.mark.long
def test_a_restart_catches_up_with_one_run_and_keeps_the_dashboards_changes(site):
    far = f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"
    serve = site.serve(env={"METERDX_SERVE__DAILY": far, "METERDX_SERVE__WEEKLY": "0 4 29 2 *"})
    daily, manual = (serve.api(f"/deployments/name/retrain/{n}")["id"] for n in ("daily", "manual"))
    added = {"schedule": {"cron": "0 12 29 2 *"}, "parameters": {"models": "linear"}}
    serve.api(f"/deployments/{daily}/schedules", [added])
    changes = {"concurrency_limit": 1, "concurrency_options": {"collision_strategy": "CANCEL_NEW"}}
    serve.api(f"/deployments/{manual}", changes | {"paused": True}, "PATCH")
    until(lambda: serve.api.runs(**SCHEDULED)[1:])
    serve.process.terminate()
    serve.ends_with(0)
    # Days pass.
    with closing(sqlite3.connect(site.workspace / "prefect" / "prefect.db")) as database, database:
        past = "'2020-01-01 00:00:00.000000'"
        missed = f"SET expected_start_time = {past}, next_scheduled_start_time = {past}"
        assert database.execute(f"UPDATE flow_run {missed}").rowcount > 1

    every = {"METERDX_SERVE__DAILY": "* * * * *", "METERDX_SERVE__TIMEZONE": "Asia/Shanghai"}
    serve = site.serve(env=every)
    (run,) = serve.api.runs(tags={"all_": ["catch-up"]})
    assert serve.api.end_of(run)["name"] == "Completed"
    assert serve.api.name(run) == "catch-up: no export yet"
    assert not serve.api.runs(expected_start_time={"before_": "2021-01-01T00:00:00Z"})

    schedules = {each["slug"]: each for each in serve.api(f"/deployments/{daily}")["schedules"]}
    assert schedules["daily"]["schedule"]["timezone"] == "Asia/Shanghai"
    assert schedules[None]["parameters"] == added["parameters"]
    assert not serve.api("/deployments/name/retrain/weekly")["schedules"]
    kept = serve.api(f"/deployments/{manual}")
    assert (kept["paused"], kept["global_concurrency_limit"]["limit"]) == (True, 1)
    assert kept["concurrency_options"]["collision_strategy"] == "CANCEL_NEW"
    done = {"type": {"any_": ["COMPLETED"]}}
    until(lambda: serve.api.runs(tags={"all_": ["auto-scheduled"]}, state=done), 2)
    assert not site.webhook.messages


@pytest.mark.long
def test_a_cancelled_runs_tasks_are_cancelled(site):
    site.hold()
    serve = site.serve()
    run = serve.api.start("retrain/manual", exports=["export.csv"])
    trainer = serve.trainer()
    until(lambda: serve.api.tasks(run).get("train linear") == "RUNNING")
    serve.api(f"/flow_runs/{run['id']}/set_state", {"state": {"type": "CANCELLING"}})
    assert serve.api.end_of(run)["type"] == "CANCELLED"
    until(lambda: set(serve.api.tasks(run).values()) == {"COMPLETED", "CANCELLED"})
    assert is_gone(trainer)
    assert not site.webhook.messages


@pytest.mark.long
def test_on_a_shared_server_a_copy_at_the_same_path_takes_nothing_over(site, prefect_server):
    name = {"METERDX_SERVE__NAME": "north"}
    first = site.serve(port=None, env=prefect_server | name)
    first.process.terminate()
    assert first.ends_with(0).json["pages"] is None

    original = site.workspace.rename(site.folder / "original")
    shutil.copytree(original, site.workspace)
    assert "serve.name" in site.start("serve", env=prefect_server | name).ends_with(2).said

    moved = site.serve("--workspace", original, env=prefect_server | name)
    assert httpx.get(f"{moved.pages}openapi.json", trust_env=False).is_success
    assert httpx.get(moved.pages.replace("/meterdx/", "/api/health"), trust_env=False).is_error


@pytest.mark.soak
def test_the_demo_is_served_without_naming_its_settings(site):
    site.start("demo", "--rows", 4000, "--models", "linear").ends_with(0)
    serve = site.serve("--workspace", "artifacts/demo")
    run = serve.api.start("retrain/manual", models="linear")
    assert serve.api.end_of(run)["type"] == "COMPLETED"
    assert serve.api.name(run) == "nothing new"


@pytest.mark.soak
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_stopping_cancels_the_run_and_leaves_no_process(site, stop):
    site.hold()
    serve = site.serve()
    serve.api.start("retrain/manual", exports=["export.csv"])
    serve.trainer()
    processes = serve.descendants()
    serve.signal_all(stop) if stop == signal.SIGINT else serve.process.terminate()
    serve.ends_with(0)
    until(lambda: all(map(is_gone, processes)))
    assert recorded(site.workspace, "flow_run") == [("export.csv", "CANCELLED")]
    assert {state for _, state in recorded(site.workspace, "task_run")} <= {*FINAL}


@pytest.mark.soak
def test_a_killed_run_and_broken_settings_are_reported(site):
    site.hold()
    serve = site.serve()
    run = serve.api.start("retrain/manual", exports=["export.csv"])
    trainer = serve.trainer()
    until(lambda: serve.api.tasks(run).get("train linear") == "RUNNING")
    trainer.parent().kill()
    assert serve.api.end_of(run)["type"] == "CRASHED"
    until(lambda: is_gone(trainer) and serve.api.tasks(run)["train linear"] == "CRASHED")
    assert serve.api.end_of(serve.api.start("retrain/daily"))["type"] == "COMPLETED"
    (site.folder / "meterdx.toml").write_text("[screening")
    assert serve.api.end_of(serve.api.start("retrain/daily"))["type"] == "FAILED"
    assert site.webhook.events() == ["run-crashed", "run-failed"]


@pytest.mark.soak
def test_a_study_runs_from_its_deployment(site):
    serve = site.serve()
    form = {"name": "compare", "exports": ["export.csv"], "models": "linear", "repeats": 1}
    run = serve.api.start("study/manual", **form)
    assert serve.api.end_of(run)["type"] == "COMPLETED", serve.api.log(run)


@pytest.mark.soak
def test_a_run_outlasts_a_restart_of_its_server(site):
    serve = site.serve()
    site.hold()
    train = site.start("train", "export.csv")
    trainer = train.trainer()
    serve.process.kill()
    serve.process.wait()
    serve = site.serve(port=urlsplit(serve.url).port)
    trainer.resume()
    train.ends_with(0)
    (run,) = serve.api.runs()
    assert run["state_type"] == "COMPLETED"
    until(lambda: serve.api.tasks(run).get("report") == "COMPLETED")
    until(lambda: set(serve.api.tasks(run).values()) == {"COMPLETED"})
    assert not site.webhook.messages


@pytest.mark.soak
def test_it_joins_a_server_and_ends_when_that_is_lost(site):
    host = site.serve("--workspace", "other")
    joining = {"PREFECT_API_URL": host.api.url}
    assert "serve.name" in site.start("serve", env=joining).ends_with(2).said
    guest = site.serve(env=joining | {"METERDX_SERVE__NAME": "north"})
    assert host.api.end_of(host.api.start("retrain/north-daily"))["type"] == "COMPLETED"
    host.process.kill()
    assert "Lost the Prefect server" in guest.ends_with(1).said
