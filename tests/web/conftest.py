import shutil

import httpx
import polars as pl
import pytest
from fastapi import FastAPI

from meterdx.web import create_app
from meterdx.workspace import Workspace
from tests import pipeline
from tests.web.rig import SETTINGS, served, tickets


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A workspace with 400 confirmed faults and 120 open ones. Its one run is the champion."""
    root = tmp_path_factory.mktemp("served")
    export = pl.concat([tickets(400, confirmed=True), tickets(120, first=400)])
    pipeline.completed(root, export, SETTINGS)
    return root


@pytest.fixture
def workspace(trained, tmp_path):
    return Workspace.open(shutil.copytree(trained, tmp_path / "workspace"))


@pytest.fixture
def config(tmp_path):
    (tmp_path / "meterdx.toml").touch()
    return tmp_path / "meterdx.toml"


@pytest.fixture
def app(workspace, config):
    mounted = FastAPI()
    mounted.mount("/meterdx", create_app(workspace, config))
    return mounted


@pytest.fixture
def client(app):
    with (
        served(app) as url,
        httpx.Client(base_url=f"{url}/meterdx", follow_redirects=True, timeout=120) as http,
    ):
        yield http
