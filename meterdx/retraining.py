"""Retrains from Python, by running the command in a process of its own.

The flow's packages are called `flows` and `tasks`, as the caller's may well be, and the caller's
Prefect settings must stay as they are.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from meterdx.errors import InputError, MeterdxError

COMMAND = (sys.executable, "-P", "-c", "from meterdx_cli.main import main; main()")
STOP_SECONDS = 60


def train(
    exports: Any = (),
    *,
    workspace: Path | str = "artifacts",
    config: Path | str | None = None,
    register: Path | str | None = None,
    models: str | Sequence[str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Do what `meterdx train` does, and return what it prints with `--json`.

    `exports` is a path, a list of paths, or a table that `diagnose` would take. Without any, the
    inbox is read. Progress goes to `sys.stderr`.
    """
    names = models if models is None or isinstance(models, str) else ",".join(models)
    named = {"workspace": workspace, "config": config, "register": register, "models": names}
    options = [f"--{name}={value}" for name, value in named.items() if value is not None]
    with TemporaryDirectory(prefix="meterdx-") as folder:
        paths = _paths(exports, Path(folder))
        return _run(["train", "--json", *options, *["--force"] * force, "--", *paths])


def _paths(exports: Any, folder: Path) -> list[str]:
    listed = exports if isinstance(exports, list | tuple) else [exports]
    if all(isinstance(each, str | os.PathLike) for each in listed):
        return [os.fspath(each) for each in listed]
    from meterdx.diagnosis.tables import as_frame

    # The history knows an export by its name, in messages and for `forget`.
    path = folder / f"table-{datetime.now():%Y%m%d-%H%M%S}.parquet"
    frame = as_frame(exports)
    frame.drop(column.name for column in frame if column.dtype.is_object()).write_parquet(path)
    return [str(path)]


def _run(arguments: list[str]) -> dict[str, Any]:
    # With these, Prefect would take the child for the caller's own flow run.
    inherited = {name: v for name, v in os.environ.items() if not name.startswith("PREFECT__")}
    # -P keeps the working directory off the import path. PYTHONPATH may still name it.
    path = filter(None, (str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")))
    environment = inherited | {"PYTHONPATH": os.pathsep.join(path), "PYTHONIOENCODING": "utf-8"}
    with (
        TemporaryFile() as printed,
        subprocess.Popen(
            [*COMMAND, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=subprocess.PIPE,
            env=environment,
            encoding="utf-8",
            errors="replace",
        ) as child,
    ):
        try:
            for line in child.stderr or ():
                sys.stderr.write(line)
        except BaseException:
            child.terminate()
            child.communicate(timeout=STOP_SECONDS)
            raise
        code = child.wait()
        printed.seek(0)
        result: dict[str, Any] = json.loads(printed.read() or b"{}")
    if code:
        kind = InputError if code == InputError.exit_code else MeterdxError
        raise kind(result.get("error", f"`meterdx train` ended with code {code}."))
    return result
