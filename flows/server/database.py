"""The database of meterdx's own Prefect server. One that meterdx did not create is left alone."""

import asyncio
import logging
import os
import sys
from contextlib import AbstractAsyncContextManager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, inspect, text
from sqlalchemy.ext.asyncio import create_async_engine

from meterdx.errors import MeterdxError
from meterdx.system.storage import read_json, write_json

DATABASE = "PREFECT_SERVER_DATABASE_CONNECTION_URL"
# An empty table that marks a PostgreSQL database as one that meterdx may migrate and vacuum.
MARK = "CREATE TABLE IF NOT EXISTS meterdx ()"


def choose_database(home: Path) -> str:
    """The environment's PostgreSQL database if it is ours or empty, or else the workspace's."""
    if named := os.environ.get(DATABASE):
        if named.startswith("postgresql") and asyncio.run(_claim(named)):
            return named
        logging.getLogger("meterdx").warning(
            "%s names a database that is not marked as meterdx's, so it is left alone and the "
            "workspace's own is used. To hand a PostgreSQL database to meterdx, run `%s` in it.",
            DATABASE,
            MARK,
        )
    return URL.create("sqlite+aiosqlite", database=str(home / "prefect.db")).render_as_string()


async def _claim(url: str) -> bool:
    def claim(connection: Connection) -> bool:
        tables = inspect(connection).get_table_names()
        if not tables:
            connection.execute(text(MARK))
        return not tables or "meterdx" in tables

    try:
        engine = create_async_engine(url, connect_args={"timeout": 20})
        async with engine.begin() as connection:
            ours = await connection.run_sync(claim)
        await engine.dispose()
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise MeterdxError(f"Cannot open the database in {DATABASE}: {cause}") from None
    return ours


def prepare_database(home: Path) -> None:
    """Bring it up to date, safely beside other commands and against a kill."""
    url = os.environ[DATABASE]
    with FileLock(home / "migrating"):
        if url.startswith("sqlite"):
            _queue_the_writers(url)
            _prepare_file(home)
        else:
            _migrate()


def _prepare_file(home: Path) -> None:
    # It is written before the database is made, and names Prefect's version once that is whole.
    file, stamp = home / "prefect.db", home / "migrated.json"
    if file.exists() and not stamp.exists():
        raise MeterdxError(f"{file} was not made by meterdx. Move it, or use another workspace.")
    if not file.exists() or read_json(stamp) is None:
        write_json(stamp, None)
        # A first migration that was cut short cannot be resumed, and holds no run yet.
        for leftover in home.glob("prefect.db*"):
            leftover.unlink()
    if read_json(stamp) != version("prefect"):
        _migrate()
        write_json(stamp, version("prefect"))


def _queue_the_writers(url: str) -> None:
    """SQLite fails a transaction at once if it reads and then finds another writing.

    Prefect answers 503 to that, and its dashboard does not try again. A transaction that asks for
    the write lock at its start waits its turn instead.
    """
    from prefect.server.database.configurations import AioSqliteConfiguration
    from prefect.server.database.dependencies import set_database_config

    class Queued(AioSqliteConfiguration):
        def begin_transaction(  # type: ignore[override]
            self, session: Any, with_for_update: bool = False
        ) -> AbstractAsyncContextManager[Any]:
            return super().begin_transaction(session, with_for_update=True)

    set_database_config(Queued(url))


def _migrate() -> None:
    from prefect.server.database import provide_database_interface

    # Alembic puts the working directory first on the import path, with any tasks.py that is in it.
    import_path = list(sys.path)
    asyncio.run(provide_database_interface().create_db())
    sys.path[:] = import_path
