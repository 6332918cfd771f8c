"""`serve` over a long life: passwords, downtime, stops, kills and restarts."""

import signal
from datetime import UTC, datetime
from urllib.parse import urlsplit

import httpx
import pytest

from tests.flows.rig import FINAL, is_gone, recorded, until

pytestmark = pytest.mark.long


def test_a_password_guards_the_api_and_the_workspaces_commands_know_it(site):
    serve = site.serve(env={"METERDX_SERVE__AUTH": "ops:pass word"}, auth=("ops", "pass word"))
    assert httpx.post(f"{serve.api.url}/flows/filter", trust_env=False).status_code == 401
    site.start("train", "export.csv").ends_with(0)
    until(lambda: serve.api.tasks(serve.api.runs()[0]).get("report") == "COMPLETED")
    assert serve.api.end_of(serve.api.start("retrain/daily"))["type"] == "COMPLETED"
    elsewhere = {"PREFECT_API_URL": serve.api.url}
    assert "PREFECT_API_AUTH_STRING" in site.start("train", env=elsewhere).ends_with(2).said


def test_downtime_is_caught_up_with_one_run(site):
    schedule = {"METERDX_SERVE__DAILY": "* * * * *"}
    serve = site.serve(env=schedule)
    scheduled = {"state": {"type": {"any_": ["SCHEDULED"]}}}
    second = until(lambda: serve.api.runs(**scheduled)[1:])[0]
    serve.process.terminate()
    serve.ends_with(0)
    due = datetime.fromisoformat(second["expected_start_time"])
    until(lambda: datetime.now(UTC) > due)
    (site.folder / "export.csv").rename(site.inbox / "export.csv")

    serve = site.serve(env=schedule)
    (run,) = serve.api.runs(tags={"all_": ["catch-up"]})
    assert serve.api.end_of(run)["type"] == "COMPLETED"
    assert (site.workspace / "latest" / "report.html").exists()
    assert not serve.api.runs(id={"any_": [second["id"]]})
    overdue = {"before_": second["expected_start_time"]}
    assert not serve.api.runs(expected_start_time=overdue, **scheduled)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_stopping_cancels_the_run_and_leaves_no_process(site, stop):
    serve = site.serve()
    run = serve.api.start("retrain/manual", exports=["export.csv"])
    serve.trainer().suspend()
    processes = serve.descendants()
    serve.signal_all(stop) if stop == signal.SIGINT else serve.process.terminate()
    serve.ends_with(0)
    until(lambda: all(map(is_gone, processes)))
    assert dict(recorded(site.workspace, "flow_run"))[run["name"]] == "CANCELLED"
    assert {state for _, state in recorded(site.workspace, "task_run")} <= {*FINAL}


def test_a_killed_run_and_broken_settings_are_reported(site):
    serve = site.serve()
    run = serve.api.start("retrain/manual", exports=["export.csv"])
    trainer = serve.trainer()
    trainer.suspend()
    until(lambda: serve.api.tasks(run).get("train linear") == "RUNNING")
    trainer.parent().kill()
    assert serve.api.end_of(run)["type"] == "CRASHED"
    until(lambda: is_gone(trainer) and serve.api.tasks(run)["train linear"] == "CRASHED")
    assert serve.api.end_of(serve.api.start("retrain/daily"))["type"] == "COMPLETED"
    (site.folder / "meterdx.toml").write_text("[screening")
    assert serve.api.end_of(serve.api.start("retrain/daily"))["type"] == "FAILED"
    assert site.webhook.events() == ["run-crashed", "run-failed"]


def test_a_study_runs_from_its_deployment(site):
    serve = site.serve()
    form = {"name": "compare", "exports": ["export.csv"], "models": "linear", "repeats": 1}
    run = serve.api.start("study/manual", **form)
    assert serve.api.end_of(run)["type"] == "COMPLETED", serve.api.log(run)


def test_a_run_outlasts_a_restart_of_its_server(site):
    serve = site.serve()
    train = site.start("train", "export.csv")
    train.says("linear: training")
    serve.process.kill()
    serve.process.wait()
    serve = site.serve(port=urlsplit(serve.url).port)
    train.ends_with(0)
    (run,) = serve.api.runs()
    assert run["state_type"] == "COMPLETED"
    until(lambda: serve.api.tasks(run).get("report") == "COMPLETED")
    until(lambda: set(serve.api.tasks(run).values()) == {"COMPLETED"})
    assert not site.webhook.messages


def test_it_joins_a_server_and_ends_when_that_is_lost(site):
    host = site.serve("--workspace", "other")
    joining = {"PREFECT_API_URL": host.api.url}
    assert "serve.name" in site.start("serve", env=joining).ends_with(2).said
    guest = site.serve(env=joining | {"METERDX_SERVE__NAME": "north"})
    assert host.api.end_of(host.api.start("retrain/north-daily"))["type"] == "COMPLETED"
    host.process.kill()
    assert "Lost the Prefect server" in guest.ends_with(1).said
