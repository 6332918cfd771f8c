import itertools
import os

import pytest

from meterdx.exports.files import read_tables
from meterdx.exports.reading import interpret, terms_for
from meterdx.history import History, inbox
from meterdx.history.entries import Origin
from meterdx.history.merged import nothing_merged
from meterdx.history.replay import carry_on
from meterdx.settings import Settings
from meterdx.workspace import Workspace
from tests.exports.samples import TOP, save

LONG_AGO = 1_700_000_000
OPEN_FOR_WRITING = inbox._open_for_writing


def merged(*exports, top=TOP, **changes):
    """What these lists of lines add up to, without the cost of a workspace."""
    settings = Settings().changed(changes)
    texts = ("\n".join([top, *lines, ""]).encode() for lines in exports)
    terms = terms_for(settings, ())
    read = [interpret("day.csv", read_tables(text, settings), settings, terms) for text in texts]
    sources = [Origin(str(number), LONG_AGO) for number in range(len(read))]
    return carry_on(nothing_merged(settings), sources, read.__getitem__, settings)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """Asking every process what it has open takes longer than most of these tests."""
    monkeypatch.setattr(inbox, "QUIET_SECONDS", 0)
    monkeypatch.setattr(inbox, "_open_for_writing", set)


@pytest.fixture
def workspace(tmp_path):
    return Workspace.create(tmp_path / "work [1]")


@pytest.fixture
def history(workspace):
    return History(workspace, Settings())


@pytest.fixture
def export(workspace):
    """Write lines to the inbox, as a file last changed `at` seconds after a time long ago."""
    numbers = itertools.count(1)

    def write(*lines, name=None, at=0, top=TOP):
        path = workspace.inbox / (name or f"day{next(numbers)}.csv")
        save(path, "\n".join([top, *lines]) + "\n")
        os.utime(path, (LONG_AGO + at, LONG_AGO + at))
        return path

    return write
