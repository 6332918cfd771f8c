import json
import os

import pytest
from apprise import Apprise

from meterdx.history import History
from meterdx.reporting import health, links
from meterdx.reporting.notify import Notifier
from meterdx.runs.releases import Releases
from meterdx.settings import Settings
from meterdx.wording import notice, words
from meterdx.workspace import Workspace

FAILED = notice("run-failed", cause="<!channel> @all <at user_id='all'> 故障.csv")
TOKEN = "0123456789abcdef0123456789abcdef"
ROBOTS = [
    ("dingtalk", "https://oapi.dingtalk.com/robot/send?access_token=", "errcode"),
    ("wecombot", "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=", "errcode"),
    ("feishu", "https://open.feishu.cn/open-apis/bot/v2/hook/", "code"),
]


@pytest.fixture
def workspace(tmp_path):
    return Workspace.create(tmp_path)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def notifier(workspace, webhook, warnings):
    return Notifier(workspace, webhook.url, warn=warnings.append)


def refuse(workspace, modified=1000):
    (path := workspace.inbox / "d[1].csv").write_text("nothing,of\nany,use\n")
    os.utime(path, (modified, modified))
    History(workspace, Settings()).add_inbox(workspace.inbox)
    return health.troubles(workspace)


def test_a_refused_export_is_told_once_and_its_successor_again(
    notifier, webhook, workspace, monkeypatch
):
    monkeypatch.setenv(links.FROM_AFAR, "https://meters.example/meterdx/")
    for _ in range(2):
        notifier.tell_of(refuse(workspace))
    (message,) = webhook.messages
    assert message["event"] == "export-refused"
    assert "An export was refused. Cannot use d[1].csv" in message["text"]
    assert message["text"].endswith("\nhttps://meters.example/meterdx/")
    notifier.tell_of(refuse(workspace, modified=2000))
    assert len(webhook.messages) == 2


@pytest.mark.parametrize(
    ("status", "answer", "told"),
    [
        (500, "", "500"),
        (200, '{"errcode": 40035, "errmsg": "s3cret"}', "40035"),
        (200, '{"code": 19002}', "19002"),
    ],
)
def test_what_was_not_delivered_is_sent_by_the_next_run(
    notifier, webhook, workspace, warnings, status, answer, told
):
    webhook.status, webhook.answer = status, answer
    notifier.tell_of(refuse(workspace))
    (warning,) = warnings
    assert told in warning
    assert "s3cret" not in warning
    webhook.status, webhook.answer, webhook.messages = 200, "", []
    notifier.tell_of(refuse(workspace))
    assert webhook.events() == ["export-refused"]


@pytest.mark.parametrize("answer", ["ok", "1", "[]", '{"errcode": 0}', '{"code": 200}'])
def test_a_plain_webhook_gets_json_in_which_no_text_is_a_mention(notifier, webhook, answer):
    webhook.answer = answer
    assert notifier.send("run-failed", FAILED)
    (message,) = webhook.messages
    assert message.keys() == {"text", "event", "workspace", "at"}
    assert message["text"].endswith("A run failed. ＜!channel> ＠all ＜at user_id='all'> 故障.csv")


@pytest.mark.parametrize(("scheme", "native", "code"), ROBOTS)
def test_a_chat_robot_gets_its_own_format_and_its_refusal_counts(
    workspace, webhook, dead_end, monkeypatch, scheme, native, code
):
    # Apprise's own plugin talks to the mock, and nothing can reach the real service.
    monkeypatch.setattr(type(Apprise.instantiate(f"{scheme}://{TOKEN}")), "notify_url", webhook.url)
    monkeypatch.setenv("https_proxy", f"http://{dead_end}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for url, error in ((f"{scheme}://{TOKEN}", 0), (native + TOKEN, 0), (native + TOKEN, 310000)):
        webhook.answer = json.dumps({code: error})
        assert Notifier(workspace, url).send("run-failed", FAILED) == (not error)
        message = webhook.messages.pop()
        assert "text" in (message.get("msgtype"), message.get("msg_type"))
        assert "＠all" in json.dumps(message, ensure_ascii=False)


@pytest.mark.parametrize("url", ["http://127.0.0.1:s3cret/", "dingtak://s3cret"])
def test_a_malformed_address_is_neither_fatal_nor_shown(workspace, warnings, url):
    assert not Notifier(workspace, url, warn=warnings.append).send("run-failed", FAILED)
    assert "s3cret" not in warnings[0]


@pytest.mark.parametrize(
    ("action", "events"), [("promoted", []), ("held back", ["model-held-back"])]
)
def test_a_held_back_model_is_told_once(notifier, webhook, workspace, action, events):
    decision = Releases.load(workspace).record(action, "00007-x", notice("pinned"))
    for _ in range(2):
        notifier.tell_if_held_back(decision)
    assert webhook.events() == events
    assert all(words(decision.reason) in message["text"] for message in webhook.messages)


def test_the_text_follows_the_language(workspace, webhook):
    said = notice("run-held-back", run="00007-x", reason=notice("pinned"))
    Notifier(workspace, webhook.url, "zh").send("model-held-back", said)
    assert webhook.messages[0]["text"].endswith(words(said, "zh"))
