"""Installing, on the Python that meterdx claims and as pip does it."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
RECIPE = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT, PINS = RECIPE["project"], ROOT / "constraints.txt"
PYTHON = (ROOT / ".python-version").read_text().strip()


def test_whatever_is_imported_is_declared():
    packages = RECIPE["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    imported = set()
    for path in (path for package in packages for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if hasattr(node, "module") else [n.name for n in node.names]
                imported |= {name.partition(".")[0] for name in names}
    wanted = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dask"]
    declared = {canonicalize_name(Requirement(each).name) for each in wanted}
    given = {
        module
        for module, distributions in packages_distributions().items()
        if declared & {*map(canonicalize_name, distributions)}
    }
    assert imported - given - {*packages} - sys.stdlib_module_names == set()


def test_the_package_claims_the_python_that_is_tested():
    claimed = SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(40))
    assert [*claimed] == [PYTHON]


@pytest.mark.long
def test_the_pins_resolve_to_wheels():
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--extra", "dask"]
    options = ["-c", PINS, "--python-version", PYTHON, "--only-binary", ":all:", "--no-header"]
    resolved = subprocess.check_output([*command, *options], cwd=ROOT, text=True)
    assert {*re.findall(r"(?m)^\S+==\S+", resolved)} <= {*PINS.read_text().split()}


@pytest.mark.long
def test_the_demo_works_outside_the_checkout_from_a_wheel(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "venv", with_pip=True)
    tools = tmp_path / "venv" / "bin"
    subprocess.run([tools / "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([tools / "pip", "install", "-q", "--no-compile", "-c", PINS, wheel], check=True)
    (tmp_path / "tasks.py").write_text("raise SystemExit('not meterdx')")
    demo = [tools / "meterdx", "demo", "--rows", "4000", "--models", "trees,mlp", "--json"]
    chinese = os.environ | {"METERDX_LANGUAGE": "zh"}
    result = json.loads(subprocess.check_output(demo, cwd=tmp_path, env=chinese))
    assert {entry["status"] for entry in result["leaderboard"]} == {"ok"}
    assert Path(result["report"]).is_file()
    shutil.rmtree(tmp_path / "venv")
