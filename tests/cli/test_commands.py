"""The commands as users run them, from a folder that holds a stranger's tasks.py and flows/."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import meterdx
from tests.fleet import easy_export, opened

METERDX = Path(sys.executable).with_name("meterdx")
# These would lead a library's files away from the home folder, or silence its telemetry for it.
UNSET = ("XDG_", "ORT_", "KERAS_", "CI", "DO_NOT_TRACK")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    (folder / "flows").mkdir()
    for name in ("tasks.py", "flows/__init__.py"):
        (folder / name).write_text("raise SystemExit('not meterdx')")
    export = easy_export(800)
    pl.concat([export[:780], opened(export[780:])]).write_csv(folder / "export.csv")
    return folder


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def run(folder, home, prefect_server):
    env = {name: value for name, value in prefect_server.items() if not name.startswith(UNSET)}
    env["HOME"] = str(home)

    def command(*arguments, code=0):
        done = subprocess.run(
            [METERDX, *arguments], cwd=folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr

    return command


@pytest.fixture(scope="module")
def trained(run):
    return run("train", "export.csv", "--json")


def test_train_reports_every_daily_model_with_its_cost(trained):
    board = {entry["model"]: entry for entry in trained["leaderboard"]}
    assert {*board} == {"dbn-mlp", "linear", "trees", "blend", "baseline"}
    assert all(entry["status"] == "ok" and entry["cpu_percent"] > 0 for entry in board.values())
    assert board["dbn-mlp"]["peak_rss_mb"] > 2 * board["linear"]["peak_rss_mb"]
    assert board["dbn-mlp"]["accuracy"] > board["baseline"]["accuracy"] + 0.3
    assert (trained["records"], trained["promoted"]) == (780, True)
    assert trained["champion"] == trained["run"]
    assert Path(trained["report"]).is_file()
    assert pl.read_csv(trained["work_list"][0]).height == 20


def test_a_run_writes_nothing_outside_its_workspace(trained, folder, home):
    assert [*home.iterdir()] == []
    left = {path.name for path in folder.iterdir()}
    assert left == {"artifacts", "export.csv", "flows", "tasks.py"}


def test_training_again_on_the_same_records_does_nothing(run, trained):
    again = run("train", "export.csv", "--json")
    assert (again["run"], again["unchanged"], again["promoted"]) == (trained["run"], True, False)


def test_diagnose_writes_the_table_that_python_returns(run, trained, folder):
    summary = run("diagnose", "export.csv", "-o", "out.parquet", "--json")
    table = meterdx.load(folder / "artifacts").diagnose(folder / "export.csv")
    assert pl.read_parquet(folder / "out.parquet").equals(table)
    assert (summary["rows"], summary["champion"]) == (800, trained["run"])


def test_status_fails_when_the_last_success_is_too_old(run, trained, folder):
    state = run("status", "--json")
    assert (state["champion"], state["records"]) == (trained["run"], 780)
    (folder / "strict.toml").write_text("[operation]\nstale_after_hours = 0.000001")
    assert "too long ago" in run("status", "--config", "strict.toml", code=1)


@pytest.mark.long
def test_the_demo_keeps_out_of_a_real_workspace(run, trained):
    said = run("demo", "--rows", "4000", "--models", "linear", "--workspace", "artifacts")
    assert "simulated data" in said
    assert run("status", "--json")["records"] == 780
    assert "simulated" in run("train", "export.csv", "--workspace", "artifacts/demo", code=2)


@pytest.mark.long
def test_a_study_resumes_and_leaves_the_champion_alone(run, trained):
    arguments = ("study", "protocol", "export.csv", "--models", "svm")
    result = run(*arguments, "--json")
    f1 = {r["variant"]: r["macro_f1_mean"] for r in result["summary"] if r["model"] == "svm"}
    assert f1["split first"] > 0.8 > 0.45 > f1["split first, labels shuffled"]
    assert "svm: training" not in run(*arguments)
    assert "forecast nothing" in Path(result["report"]).read_text("utf-8")
    assert run("status", "--json")["champion"] == trained["run"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "absent.csv"], "absent.csv"),
        (["train", "export.csv", "--models", "tree"], "nearest is 'trees'"),
        (["train", "tasks.py"], "tasks.py"),
        (["diagnose", "export.csv", "-o", "x.csv", "--workspace", "empty"], "no champion"),
        (["diagnose", "export.csv", "-o", "x.doc"], "must end in"),
        (["promote", "99"], "no run '99'"),
        (["study", "optimizer", "export.csv", "--models", "svm"], "does not apply to svm"),
    ],
)
def test_bad_input_exits_with_2_and_a_sentence(run, trained, arguments, message):
    assert message in run(*arguments, code=2)


def test_too_few_fault_types_fail_the_run(run, folder):
    easy_export(150).write_csv(folder / "few.csv")
    assert "at least two fault types" in run("train", "few.csv", "--workspace", "few", code=1)
    assert run("status", "--workspace", "few", "--json", code=1)["runs"][0]["state"] == "failed"
