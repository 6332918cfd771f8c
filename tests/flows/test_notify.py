import os

import pytest

from meterdx.reporting.notify import Webhook
from meterdx.runs.run import Run
from meterdx.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace.create(tmp_path)


def ingested(workspace, outcome):
    receipt = {"file": "d[1].csv", "outcome": outcome, "message": "d[1].csv has no fault date."}
    return {"inbox": str(workspace.inbox), "receipts": [receipt]}


def test_a_refused_export_is_told_once_and_its_successor_again(webhook, workspace):
    (workspace.inbox / "d[1].csv").touch()
    hook = Webhook(webhook.url, workspace)
    hook.tell_of_refusals(ingested(workspace, "refused"))
    hook.tell_of_refusals(ingested(workspace, "still-refused"))
    (message,) = webhook.messages
    assert message["event"] == "export-refused"
    assert message["text"].endswith("An export was refused. d[1].csv has no fault date.")

    os.utime(workspace.inbox / "d[1].csv", (0, 0))
    hook.tell_of_refusals(ingested(workspace, "refused"))
    assert len(webhook.messages) == 2


def test_what_was_not_delivered_is_sent_by_the_next_run(webhook, workspace):
    warnings = []
    hook = Webhook(webhook.url, workspace, warnings.append)
    webhook.status = 500
    hook.tell_of_refusals(ingested(workspace, "refused"))
    webhook.status = 200
    hook.tell_of_refusals(ingested(workspace, "still-refused"))
    assert webhook.events() == ["export-refused"]
    (warning,) = warnings
    assert "500" in warning
    assert "s3cret" not in warning


def test_a_malformed_address_is_neither_fatal_nor_shown(workspace):
    warnings = []
    assert not Webhook("http://127.0.0.1:s3cret/", workspace, warnings.append).send("e", "text")
    assert "s3cret" not in warnings[0]


@pytest.mark.parametrize(("promoted", "events"), [(True, []), (False, ["model-held-back"])])
def test_a_held_back_model_is_told_once(webhook, workspace, promoted, events):
    run = Run(workspace.runs / "00007-x")
    run.note("release", {"promoted": promoted, "reason": "Its labels look scrambled."})
    for _ in range(2):
        Webhook(webhook.url, workspace).tell_if_held_back(run)
    assert webhook.events() == events
    assert all("scrambled" in message["text"] for message in webhook.messages)
