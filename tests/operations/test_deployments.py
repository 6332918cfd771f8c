"""The files in deployments/, and a new workspace's Prefect database."""

import configparser
import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from typer.main import get_command

from meterdx.errors import InputError
from meterdx.settings import Settings, load_settings
from meterdx_cli.main import app

ROOT = Path(__file__).parents[2]
DEPLOYMENTS = ROOT / "deployments"


def test_the_example_settings_load():
    assert load_settings(DEPLOYMENTS / "meterdx.toml").serve.timezone == "Asia/Shanghai"


@pytest.mark.parametrize("wrong", [{"timezone": "Shanghai"}, {"auth": "s3cret"}, {"port": -1}])
def test_bad_serve_settings_are_named_and_no_password_is_shown(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))) as raised:
        Settings().changed({"serve": wrong})
    assert "s3cret" not in str(raised.value)


def test_the_units_command_is_one_that_meterdx_takes():
    unit = configparser.ConfigParser()
    unit.read(DEPLOYMENTS / "meterdx.service")
    _, name, *options = shlex.split(unit["Service"]["ExecStart"])
    context = get_command(app).commands[name].make_context(name, options)
    assert str(context.params["workspace"]) == unit["Service"]["WorkingDirectory"]


@pytest.mark.long
def test_a_work_pool_runs_the_daily_deployment(site):
    host = site.serve("--workspace", "other", env={"METERDX_SERVE__NAME": "other"})
    env = {"PREFECT_API_URL": host.api.url, "PREFECT_HOME": str(site.folder / "home")}
    recipe = (DEPLOYMENTS / "prefect.yaml").read_text()
    recipe = recipe.replace("working_dir: /srv/meterdx", f"working_dir: {site.folder}")
    (site.folder / "prefect.yaml").write_text(recipe.replace("/srv/meterdx", str(site.workspace)))
    (site.folder / "export.csv").rename(site.inbox / "export.csv")
    for step in (
        "work-pool create meterdx --type process",
        "deploy --all --prefect-file prefect.yaml",
    ):
        site.start(*step.split(), env=env, program="prefect").ends_with(0)
    site.start("worker", "start", "--pool", "meterdx", env=env, program="prefect")
    run = host.api.start("retrain/daily")
    assert host.api.end_of(run)["type"] == "COMPLETED", host.api.log(run)
    assert (site.workspace / "latest" / "report.html").exists()


def schema(path):
    """Migrations write a table's constraints in no fixed order."""
    with closing(sqlite3.connect(path)) as database:
        statements = [line for line in database.iterdump() if line.startswith("CREATE")]
    return sorted(sorted(line.replace(",", " ").split()) for line in statements)


@pytest.mark.long
def test_a_new_database_is_what_prefects_migrations_would_make(tmp_path):
    prepare = (
        "import sys, pathlib, flows.database as d; d.prepare_database(pathlib.Path(sys.argv[1]))"
    )
    ours, migrated = tmp_path / "ours", tmp_path / "migrated"
    for home in (ours, migrated):
        home.mkdir()
    (migrated / "prefect.db").touch()
    for home in (ours, migrated):
        env = os.environ | {"PREFECT_HOME": str(home)}
        subprocess.run([sys.executable, "-c", prepare, home], env=env, check=True)
    assert schema(ours / "prefect.db") == schema(migrated / "prefect.db") != []
