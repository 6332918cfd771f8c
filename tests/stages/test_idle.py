from datetime import UTC, datetime, timedelta

import pytest

from meterdx.reporting import health
from meterdx.stages.idle import idle_run
from tests.fleet import easy_export
from tests.pipeline import completed, settings_with

SETTINGS = settings_with()


@pytest.fixture
def run(tmp_path):
    return completed(tmp_path, easy_export(), SETTINGS)


def test_a_changed_setting_is_work_and_the_next_run_does_it(run):
    assert idle_run(run.workspace, SETTINGS, print)["run"] == run.id
    changed = settings_with(seed=1)
    assert idle_run(run.workspace, changed, print) is None
    retrained = completed(run.workspace.root, None, changed)
    assert sorted(run.workspace.runs.iterdir()) == [run.folder, retrained.folder]


def test_a_file_in_the_inbox_is_left_to_the_flow_even_once_it_was_refused(run):
    (run.workspace.inbox / "bad.csv").write_text("nothing,of\nany,use\n")
    assert idle_run(run.workspace, SETTINGS, print) is None
    assert health.troubles(run.workspace) == []
    completed(run.workspace.root, None, SETTINGS)
    assert idle_run(run.workspace, SETTINGS, print) is None


def test_an_inbox_that_has_gone_quiet_is_told(run, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, _):
            return datetime.now(UTC) + timedelta(days=30)

    monkeypatch.setattr(health, "datetime", Later)
    assert "inbox" in " ".join(idle_run(run.workspace, SETTINGS, print)["attention"])
