"""A stop is obeyed at any moment, even if it arrives in code that swallows exceptions."""

import pytest

from tests.flows.rig import recorded


@pytest.mark.long
@pytest.mark.parametrize(
    "moment",
    ["import prefect.settings", "import flows.server.deployments", "os.mkdir runner_storage"],
)
def test_serve_stops_while_it_starts(site, moment):
    site.start("serve", "--port", 0, env={"STOP_AT": moment}).ends_with(0)
    assert not site.webhook.messages


@pytest.mark.long
def test_serve_cancels_a_run_that_it_is_just_starting(site):
    site.hold()
    serve = site.serve(env={"STOP_AT": "import multiprocessing.popen_spawn_posix"})
    serve.api.start("retrain/manual", exports=["export.csv"])
    serve.ends_with(0)
    assert [state for _, state in recorded(site.workspace, "flow_run")] == ["CANCELLED"]
    assert not site.webhook.messages


@pytest.mark.long
def test_train_stops_while_it_starts(site):
    site.start("train", "export.csv", env={"STOP_AT": "import prefect.settings"}).ends_with(143)
    assert not recorded(site.workspace, "flow_run")
