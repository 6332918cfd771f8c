import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CORES = "from meterdx.system.machine import usable_cores; print(usable_cores())"


def test_a_containers_quota_limits_the_cores():
    if not shutil.which("unshare") or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("this user cannot make a mount namespace")
    # What `docker run --cpus 1` shows, and only to this process.
    container = "mount -t tmpfs none /sys/fs/cgroup && echo 100000 100000 > /sys/fs/cgroup/cpu.max"
    command = ["unshare", "--mount", "sh", "-c", f'{container} && "$@"', "sh", sys.executable]
    assert int(subprocess.check_output([*command, "-c", CORES], cwd=ROOT)) == 1


def test_the_first_command_stops_and_names_the_package_without_libgomp(tmp_path):
    (tmp_path / "libgomp.so.1").touch()
    (tmp_path / "scripts").mkdir()
    shutil.copy(ROOT / "scripts" / "start.py", tmp_path / "scripts")
    done = subprocess.run(
        [sys.executable, tmp_path / "scripts" / "start.py", "demo"],
        env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path), "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "apt-get install libgomp1" in done.stderr
    assert not (tmp_path / ".venv").exists()
