"""The files in deployments/."""

import configparser
import shlex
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


@pytest.mark.soak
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
