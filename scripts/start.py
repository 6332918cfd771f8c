"""Sets up .venv with the pinned versions, then runs the demo or the tests.

python3 scripts/start.py demo [options of `meterdx demo`]
python3 scripts/start.py test [options of pytest]
"""

import hashlib
import importlib.util
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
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
    venv.create(VENV, with_pip=True, symlinks=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", target]
    if subprocess.call(pip, cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    done.touch()


def check_this_machine() -> None:
    """Before the minutes that installing takes."""
    if not (3, 11) <= sys.version_info < (3, 14):
        sys.exit(f"meterdx needs Python 3.11, 3.12 or 3.13, and this is {sys.version.split()[0]}.")
    if not importlib.util.find_spec("ensurepip"):
        sys.exit("This Python cannot make a virtual environment: `apt-get install python3-venv`.")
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
    check_this_machine()
    install(target)
    sys.exit(subprocess.call([*command, *sys.argv[2:]], cwd=ROOT))
