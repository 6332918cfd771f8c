"""Brings Prefect's database up to date, safely beside other commands and against a kill."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import prefect
from filelock import FileLock
from prefect.server.database import provide_database_interface

from meterdx.storage import replacing

# What Prefect's migrations make of an empty database. Replaying them all takes 5 s and 45 MB.
SCHEMA = Path(__file__).with_name("prefect_schema.sql")
SCHEMA_VERSION = "3.10.0"


def prepare_database(home: Path) -> None:
    database = provide_database_interface()
    file, stamp = home / "prefect.db", home / "migrated"
    with FileLock(home / "migrating"):
        if database.database_config.connection_url != f"sqlite+aiosqlite:///{file}":
            asyncio.run(database.create_db())
            return
        if not file.exists():
            # The journals of a database that was deleted would be replayed into the new one.
            for leftover in (*home.glob("prefect.db-*"), *home.glob(".prefect.db.*")):
                leftover.unlink()
            stamp.write_text(SCHEMA_VERSION)
            with replacing(file) as draft, closing(sqlite3.connect(draft)) as connection:
                connection.executescript(SCHEMA.read_text())
                connection.execute("PRAGMA journal_mode = WAL")
        if not stamp.exists() or stamp.read_text() != prefect.__version__:
            asyncio.run(database.create_db())
            stamp.write_text(prefect.__version__)
