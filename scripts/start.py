"""Sets up .venv with the pinned versions, then runs the demo or the tests.

python3 scripts/start.py demo [options of `meterdx demo`]
python3 scripts/start.py test [options of pytest]
"""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
VERSION = (ROOT / ".python-version").read_text().strip()
COMMANDS = {
    "demo": (".", [VENV / "bin" / "meterdx", "demo"]),
    "test": (".[dev]", [PYTHON, "-m", "pytest"]),
}


def install(target: str) -> None:
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    done = VENV / f"installed-{hashlib.sha256(recipe + target.encode()).hexdigest()[:12]}"
    if done.exists():
        return
    print("Installing into .venv. The first time takes a few minutes.", file=sys.stderr)
    outdated = not (VENV / "lib" / f"python{VERSION}").exists()
    venv.create(VENV, with_pip=True, symlinks=True, clear=outdated)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", target]
    if subprocess.call(pip, cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    done.touch()


def switch_python() -> None:
    """`python3` may be a newer or an older one than meterdx runs on."""
    if sys.version.startswith(f"{VERSION}."):
        return
    if not (python := shutil.which(f"python{VERSION}")):
        sys.exit(
            f"meterdx needs Python {VERSION}, and this is {sys.version.split()[0]}. "
            f"Install it, so that python{VERSION} is on the PATH."
        )
    os.execv(python, [python, *sys.argv])


def check_this_machine() -> None:
    """Before the minutes that installing takes."""
    if not importlib.util.find_spec("ensurepip"):
        sys.exit(f"This Python cannot make a virtual environment. Install python{VERSION}-venv.")
    sys.path.insert(0, str(ROOT))
    from meterdx.errors import MeterdxError
    from meterdx.system.machine import require_openmp

    try:
        require_openmp()
    except MeterdxError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    target, command = COMMANDS[sys.argv[1]]
    switch_python()
    check_this_machine()
    install(target)
    sys.exit(subprocess.call([*command, *sys.argv[2:]], cwd=ROOT))
