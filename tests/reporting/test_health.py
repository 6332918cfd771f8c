import os
from datetime import datetime, timedelta

import pytest

from meterdx.history import History
from meterdx.register import StoredRegister
from meterdx.reporting import health
from meterdx.reporting.status import status
from meterdx.runs.releases import Releases
from meterdx.settings import Operation, Settings
from meterdx.wording import notice, words
from meterdx.workspace import Workspace
from tests.fleet import easy_export


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace.create(tmp_path)
    health.Watch.of(workspace, Operation()).keep(workspace)
    return workspace


@pytest.fixture
def later(monkeypatch):
    def travel(**span):
        class Later(datetime):
            @classmethod
            def now(cls, zone):
                return datetime.now(zone) + timedelta(**span)

        monkeypatch.setattr(health, "datetime", Later)

    return travel


def arrive(workspace, name, text=None):
    (workspace.inbox / name).write_text(text or easy_export(50).write_csv())
    os.utime(workspace.inbox / name, (1000, 1000))
    history = History(workspace, Settings())
    history.add_inbox(workspace.inbox)
    return history


def codes(workspace):
    return [each.code for each in health.standing(workspace)]


def test_an_inbox_that_goes_quiet_makes_status_fail(workspace, later):
    arrive(workspace, "a.csv")
    later(days=3)
    assert (codes(workspace), status(workspace)["stale"]) == ([], False)
    later(days=5)
    state = status(workspace)
    assert (state["stale"], state["troubles"]) == (True, ["no-usable-export"])
    assert str(workspace.inbox) in state["attention"][0]
    assert not status(workspace, Operation(quiet_after_days=8))["stale"]


def test_an_inbox_to_which_nothing_ever_came_is_quiet_too(workspace, later):
    later(days=5)
    assert codes(workspace) == ["inbox-quiet"]


def test_nights_of_refusals_are_named_briefly_and_soon_make_status_fail(workspace, later):
    health.Watch("2000-01-01T00:00:00+00:00", str(workspace.inbox), 50, 36_500, 7).keep(workspace)
    for night in range(5):
        arrive(workspace, f"{night}.csv", f"nothing,of\nuse,{night}\n")
    assert codes(workspace) == ["nothing-usable", *["export-refused"] * 3, "more-refused"]
    assert status(workspace)["stale"]

    for night in range(1, 5):
        (workspace.inbox / f"{night}.csv").unlink()
    arrive(workspace, "good.csv")
    later(days=3)
    state = status(workspace)
    assert (state["stale"], state["troubles"]) == (False, ["export-refused"])


def test_a_set_aside_export_comes_with_its_reason_and_both_remedies(workspace):
    history = arrive(workspace, "a.csv")
    history.set_aside([history.exports()[0].id], notice("doubtful-labels"))
    (line,) = map(words, health.standing(workspace))
    assert words(notice("doubtful-labels")) in line
    assert "`meterdx accept a.csv`" in line
    assert "`meterdx forget a.csv`" in line


def test_a_champion_is_long_held_until_a_model_is_promoted(workspace, later):
    releases = Releases.load(workspace)
    releases.record("promoted", "00001-x", notice("first-champion"))
    releases.record("held back", "00002-x", notice("pinned"))
    later(days=6)
    assert "champion-held" not in codes(workspace)
    later(days=8)
    assert "champion-held" in codes(workspace)
    releases.record("promoted", "00002-x", notice("by-hand"))
    assert "champion-held" not in codes(workspace)


def test_a_refused_register_is_a_trouble_until_it_is_mended(workspace):
    StoredRegister(workspace).note_refusal(notice("register_refused", cause="It is cut short."))
    assert status(workspace)["troubles"] == ["register-refused"]
    StoredRegister(workspace).note_refusal(None)
    assert codes(workspace) == []
