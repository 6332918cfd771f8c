import json
import os
import subprocess
import sys

import pytest

import meterdx
from tests.fleet import easy_export

USERS_FLOW = """
import json
import pandas
from prefect import flow
import meterdx, tasks

@flow
def nightly():
    table = pandas.read_parquet("faults.parquet")
    result = meterdx.train(table, workspace="meters", models=["linear"])
    diagnoses = meterdx.load("meters").diagnose(table.head(3))
    return result["records"], result["promoted"], len(diagnoses), tasks.OWNER

print(json.dumps(nightly()))
"""


def as_in_a_project(folder):
    for package in ("flows", "tasks"):
        (folder / package).mkdir()
        (folder / package / "__init__.py").write_text("OWNER = 'user'")
    return os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH"))))


@pytest.mark.long
def test_a_users_flow_retrains_beside_packages_with_our_names(tmp_path, prefect_server):
    easy_export(600).write_parquet(tmp_path / "faults.parquet")
    (tmp_path / "nightly.py").write_text(USERS_FLOW)
    environment = prefect_server | {"PYTHONPATH": as_in_a_project(tmp_path)}
    done = subprocess.run(
        [sys.executable, "nightly.py"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [600, True, 3, "user"]


def test_a_mistake_is_raised_with_the_commands_message(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", as_in_a_project(tmp_path))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(meterdx.InputError, match="no file or folder -故障"):
        meterdx.train("-故障.csv")
