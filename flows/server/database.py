"""Brings Prefect's database up to date, safely beside other commands and against a kill."""

import asyncio
import sys
from pathlib import Path

import prefect
from filelock import FileLock
from prefect.server.database import provide_database_interface

from meterdx.system.storage import read_json, write_json


def prepare_database(home: Path) -> None:
    url = provide_database_interface().database_config.connection_url
    file, stamp = home / "prefect.db", home / "migrated.json"
    with FileLock(home / "migrating"):
        if url != f"sqlite+aiosqlite:///{file}":
            _migrate()
            return
        if not (file.exists() and stamp.exists()):
            # A first migration that was cut short cannot be resumed, and holds no run yet.
            for leftover in (stamp, *home.glob("prefect.db*")):
                leftover.unlink(missing_ok=True)
        if not stamp.exists() or read_json(stamp) != prefect.__version__:
            _migrate()
            write_json(stamp, prefect.__version__)


def _migrate() -> None:
    # Alembic puts the working directory first on the import path, with any tasks.py that is in it.
    import_path = list(sys.path)
    asyncio.run(provide_database_interface().create_db())
    sys.path[:] = import_path
