import itertools
import os

import pytest

from meterdx.history import History, inbox
from meterdx.settings import Settings
from meterdx.workspace import Workspace
from tests.exports.samples import TOP, save

LONG_AGO = 1_700_000_000


@pytest.fixture
def workspace(tmp_path):
    return Workspace.create(tmp_path / "work [1]")


@pytest.fixture
def history(workspace):
    return History(workspace, Settings())


@pytest.fixture
def export(workspace, monkeypatch):
    """Write lines to the inbox, as a file last changed `at` seconds after a time long ago."""
    monkeypatch.setattr(inbox, "QUIET_SECONDS", 0)
    numbers = itertools.count(1)

    def write(*lines, name=None, at=0, top=TOP):
        path = workspace.inbox / (name or f"day{next(numbers)}.csv")
        save(path, "\n".join([top, *lines]) + "\n")
        os.utime(path, (LONG_AGO + at, LONG_AGO + at))
        return path

    return write
