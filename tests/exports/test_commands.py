import json
import logging
import sys

import pytest

from meterdx.history import History
from meterdx.settings import Settings
from meterdx.workspace import Workspace
from meterdx_cli.main import main
from meterdx_cli.terminal import console, print_table, show_progress
from tests.exports.samples import CHINESE, HEADER, as_text, records, save


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["meterdx", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command


def test_check_says_what_it_took_ignored_and_rejected(tmp_path, run):
    rows = [[*row, "x"] for row in records(4, types=["黑屏"])]
    rows[1][4], rows[2][5] = "lost", ""
    save(tmp_path / "a.csv", [[*CHINESE, "备注"], *rows, rows[0]])
    code, out, err = run("check", "a.csv", "--json", "--rejected", "bad.csv")
    result = json.loads(out)
    counts = [result[name] for name in ("rows", "accepted", "open", "duplicate", "rejected")]
    assert (code, counts, result["fault_types"]) == (0, [5, 2, 1, 1, 1], {"黑屏": 2})
    assert "from '安装日期'" in err
    assert "Ignored: 备注" in err
    assert "unreadable: line 3" in err
    assert f"a.csv,3,{rows[1][0]},the fault date" in (tmp_path / "bad.csv").read_text("utf-8")
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", "bad.csv"}


def test_check_writes_overlapping_exports_once(tmp_path, run):
    rows = records()
    save(tmp_path / "a.csv", [HEADER, *rows[:8]])
    save(tmp_path / "b.csv", as_text([CHINESE, *rows[4:]], ";").encode("gb18030"))
    _, out, _ = run("check", "a.csv", "b.csv", "--records", "out.csv", "--json")
    assert json.loads(out)["duplicate"] == 4
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == as_text([HEADER, *rows])


def test_check_never_overwrites_an_export(tmp_path, run):
    before = save(tmp_path / "a.csv", [CHINESE, *records()]).read_bytes()
    code, _, err = run("check", ".", "--records", "a.csv")
    assert (code, (tmp_path / "a.csv").read_bytes()) == (2, before)
    assert "one of the exports" in err


def test_escape_sequences_never_reach_the_terminal(tmp_path, run, capsys, monkeypatch):
    attack = "\x1b]0;x\x07\x9b2J"
    save(
        tmp_path / "\x1b[2J.csv",
        [[*HEADER, attack], *([*row, ""] for row in records(2, 0, [attack]))],
    )
    shown = run("check", ".")[1] + run("check", attack)[2]
    print_table(console(), [attack], [[attack]])
    logger = logging.getLogger("meterdx")
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", logger.propagate)
    show_progress()
    logger.info("%s", attack)
    shown += "".join(capsys.readouterr())
    assert shown.count(r"\x1b]0;x\x07\x9b2J") == 6
    assert not set(shown) & set("\x1b\x07\x9b")


def test_init_writes_settings_that_read_the_export_and_never_overwrites(tmp_path, run):
    top = ["Meter S/N", "Brand", "Lot", "Fitted", "Raised", 'Root "cause"']
    save(tmp_path / "a.csv", [top, *records()])
    code, _, err = run("check", "a.csv")
    assert code == 2
    assert 'set fault_date = "Raised"' in err
    code, out, _ = run("init", "a.csv", "--json")
    assert (code, json.loads(out)["counts"]["accepted"]) == (0, 12)
    run("check", "a.csv", "--records", "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8-sig") == as_text([HEADER, *records()])
    before = (tmp_path / "meterdx.toml").read_bytes()
    assert run("init", "a.csv", "--fault-type", "Lot")[0] == 2
    assert (tmp_path / "meterdx.toml").read_bytes() == before


def test_init_says_what_it_cannot_settle(tmp_path, run):
    save(tmp_path / "a.csv", "when,cause\n03/04/2024,a\n")
    assert "reading.date_order" in run("init", "a.csv")[1]
    save(tmp_path / "b.csv", "x,cause\n1,a\n")
    code, _, err = run("init", "b.csv", "--config", "b.toml")
    assert (code, "--fault-date" in err, (tmp_path / "b.toml").exists()) == (2, True, False)


def test_forget(tmp_path, run):
    assert run("forget", "a.csv")[0] == 2
    paths = [save(tmp_path / f"{n}.csv", [HEADER, *records(5 + n, seed=n)]) for n in (1, 2)]
    History(Workspace.create("artifacts"), Settings()).add(paths)
    code, out, _ = run("forget", "1.csv", "--json")
    assert (code, json.loads(out)["records"]) == (0, 7)
    code, _, err = run("forget", "1.csv")
    assert code == 2
    assert "2.csv" in err
