"""A Dask cluster as the place where models train. Importing this needs the dask extra."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from prefect.runtime import flow_run
from prefect.task_runners import TaskRunner
from prefect_dask.task_runners import DaskTaskRunner

from flows.server.connection import send_records
from flows.server.environment import keep_private
from flows.server.supervision import close_tasks
from meterdx.errors import MeterdxError

CONNECT_SECONDS = 10
# Long enough for a worker that died to be started again.
WORKER_SECONDS = 60


@contextmanager
def cluster(address: str) -> Iterator[tuple[TaskRunner[Any], Callable[[], None]]]:
    """The task runner, and a check that raises once no worker is left to wait for."""
    for name in ("distributed", "tornado"):
        logging.getLogger(name).setLevel(logging.CRITICAL)

    def check() -> None:
        with _reaching(address):
            runner.client.wait_for_workers(1, timeout=WORKER_SECONDS)

    with DaskTaskRunner(address=address, client_kwargs={"timeout": CONNECT_SECONDS}) as runner:
        check()
        with _reaching(address):
            runner.client.run(keep_private)
            # A worker would go on sending task states to the server of the run before.
            runner.client.run(_send_records, 0)
        yield runner, check
        # The models are trained, whatever has become of the cluster since.
        with suppress(Exception):
            runner.client.run(_send_records, CONNECT_SECONDS, on_error="ignore")


async def _send_records(seconds: float) -> None:
    await asyncio.to_thread(send_records, seconds)


@contextmanager
def _reaching(address: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        close_tasks(flow_run.id)
        raise MeterdxError(
            f"Cannot train on the Dask cluster at {address}: {error}. Start its scheduler and "
            "workers, with meterdx installed, or remove training.dask_scheduler."
        ) from None
