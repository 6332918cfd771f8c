"""Brings Prefect's database up to date, safely beside other commands and against a kill."""

import asyncio
from pathlib import Path

import prefect
from filelock import FileLock
from prefect.server.database import provide_database_interface

from meterdx.storage import read_json, write_json


def prepare_database(home: Path) -> None:
    database = provide_database_interface()
    file, stamp = home / "prefect.db", home / "migrated.json"
    with FileLock(home / "migrating"):
        if database.database_config.connection_url == f"sqlite+aiosqlite:///{file}":
            if not (file.exists() and stamp.exists()):
                # A first migration that was cut short cannot be resumed, and holds no run yet.
                for leftover in (stamp, *home.glob("prefect.db*")):
                    leftover.unlink(missing_ok=True)
            elif read_json(stamp) == prefect.__version__:
                return
            asyncio.run(database.create_db())
            write_json(stamp, prefect.__version__)
        else:
            asyncio.run(database.create_db())
