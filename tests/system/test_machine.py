import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CORES = "from meterdx.system.machine import usable_cores; print(usable_cores())"
# Some builds of Python bring a libgomp of their own, which LD_LIBRARY_PATH cannot hide.
NO_LIBGOMP = """
import sys
def refuse(event, arguments):
    if event == "ctypes.dlopen" and arguments[0] == "libgomp.so.1":
        raise OSError("cannot open shared object file")
sys.addaudithook(refuse)
"""


def test_a_containers_quota_limits_the_cores():
    if not shutil.which("unshare") or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("this user cannot make a mount namespace")
    # What `docker run --cpus 1` shows, and only to this process.
    container = "mount -t tmpfs none /sys/fs/cgroup && echo 100000 100000 > /sys/fs/cgroup/cpu.max"
    command = ["unshare", "--mount", "sh", "-c", f'{container} && "$@"', "sh", sys.executable]
    assert int(subprocess.check_output([*command, "-c", CORES], cwd=ROOT)) == 1


def first_command(folder, python, **env):
    """In a checkout that asks for that Python."""
    (folder / "scripts").mkdir(parents=True)
    (folder / ".python-version").write_text(f"{python}\n")
    shutil.copy(ROOT / "scripts" / "start.py", folder / "scripts")
    return subprocess.run(
        [sys.executable, folder / "scripts" / "start.py", "demo"],
        env=os.environ | env,
        capture_output=True,
        text=True,
    )


def test_the_first_command_switches_to_the_right_python_or_names_it(tmp_path):
    without = first_command(tmp_path / "without", "3.1", PATH=str(tmp_path))
    assert without.returncode == 1
    assert "python3.1 is on the PATH" in without.stderr
    (tmp_path / "python3.1").write_text('#!/bin/sh\necho "switched for $2"')
    (tmp_path / "python3.1").chmod(0o755)
    assert first_command(tmp_path, "3.1", PATH=str(tmp_path)).stdout == "switched for demo\n"


def test_the_first_command_stops_and_names_the_package_without_libgomp(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NO_LIBGOMP)
    python = (ROOT / ".python-version").read_text().strip()
    done = first_command(tmp_path, python, PYTHONPATH=f"{ROOT}:{tmp_path}")
    assert done.returncode == 1
    assert "apt-get install libgomp1" in done.stderr
    assert not (tmp_path / ".venv").exists()
