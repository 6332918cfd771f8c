import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.long
def test_the_demo_works_outside_the_checkout_from_a_wheel_and_from_a_git_url(tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    tools = tmp_path / "venv" / "bin"
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", tmp_path, ROOT], check=True)
    (tmp_path / "tasks.py").write_text("raise SystemExit('not meterdx')")
    for number, source in enumerate([*tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"]):
        subprocess.run(
            [tools / "pip", "install", "-c", ROOT / "constraints.txt", source], check=True
        )
        demo = [tools / "meterdx", "demo", "--rows", "5000", "--json", "--workspace", str(number)]
        result = json.loads(subprocess.check_output(demo, cwd=tmp_path))
        assert {entry["status"] for entry in result["leaderboard"]} == {"ok"}
        assert Path(result["report"]).is_file()
        subprocess.run([tools / "pip", "uninstall", "-y", "meterdx"], check=True)
