"""Makes a flow's end known, whether it fails, crashes, or is killed with nobody watching."""

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Flow, flow
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.exceptions import ObjectNotFound
from prefect.runtime import deployment, flow_run
from prefect.states import Crashed

from flows.server.environment import SERVED_WEBHOOK, prefect_home
from meterdx.errors import InputError, MeterdxError
from meterdx.reporting.notify import Webhook
from meterdx.settings import load_settings
from meterdx.system.presence import is_present, present
from meterdx.system.storage import is_full_disk
from meterdx.workspace import Workspace
from tasks.dashboard import TERMINAL, warn

P = ParamSpec("P")
R = TypeVar("R")

UNFINISHED = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
# A run is on the server for a moment before its process can show that it is alive.
START_UP = timedelta(minutes=5)
TOLD = ".told"
KILLED = "Its process was killed, or the machine stopped."


def supervised_flow(work: Callable[P, R]) -> Flow[P, R]:
    """`@flow`, for a function with the parameters `workspace` and `config`."""

    @functools.wraps(work)
    def watched(*args: P.args, **kwargs: P.kwargs) -> R:
        with _watching(_webhook(flow_run.parameters)):
            return work(*args, **kwargs)

    return flow(on_crashed=[report_crash], persist_result=False)(watched)


@contextmanager
def _watching(webhook: Webhook) -> Iterator[None]:
    sign = _signs_of_life(webhook.workspace) / flow_run.id
    try:
        with present(sign):
            close_orphans(webhook)
            yield
    except Exception as error:
        full = is_full_disk(error)
        cause = f"The disk is full. {error}" if full else str(error) or type(error).__name__
        text = f"The {flow_run.flow_name} run {flow_run.name} failed. {cause}"
        if deployment.id:  # a command prints its own error
            TERMINAL.error("%s", text)
        webhook.send("run-failed", text, flow_run=flow_run.id)
        # The server may never hear of this failure, so the next run checks that it did.
        with suppress(OSError):
            sign.with_suffix(TOLD).touch()
        if full:
            raise MeterdxError(cause) from error
        raise


def report_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Prefect calls this in the dying process, or else in the one that started it."""
    _tell(_webhook(flow_run.parameters), flow_run.id, flow_run.name, state.message or KILLED)
    close_tasks(flow_run.id)


def close_orphans(webhook: Webhook) -> None:
    """Mark this workspace's runs whose process is gone as Crashed, with their tasks."""
    folder = _signs_of_life(webhook.workspace)
    with get_client(sync_client=True) as client:
        suspects = {UUID(sign.stem) for sign in folder.glob("*-*-*-*-*")}
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter(state=UNFINISHED)):
            started = run.state and run.state.timestamp < datetime.now(UTC) - START_UP
            if started and run.parameters.get("workspace") == str(webhook.workspace.root):
                suspects.add(run.id)
        for suspect in suspects:
            sign, told = folder / str(suspect), folder / f"{suspect}{TOLD}"
            if not is_present(sign):
                name = _close(client, suspect)
                if name and not told.exists():
                    _tell(webhook, suspect, name, KILLED)
                sign.unlink(missing_ok=True)
                told.unlink(missing_ok=True)


def _close(client: SyncPrefectClient, orphan: UUID) -> str | None:
    """Returns the run's name, unless its end was already known."""
    try:
        run = client.read_flow_run(orphan)
    except ObjectNotFound:  # it reported to another server
        return str(orphan)
    close_tasks(orphan)
    if run.state and run.state.is_final():
        return None
    client.set_flow_run_state(orphan, Crashed(message="It never reported its end."), force=True)
    return run.name


def close_tasks(flow_run_id: UUID | str) -> None:
    wanted = TaskRunFilter(flow_run_id={"any_": [flow_run_id]}, state=UNFINISHED)
    with get_client(sync_client=True) as client:
        for task in client.read_task_runs(task_run_filter=wanted):
            client.set_task_run_state(task.id, Crashed(message="Its process ended."), force=True)


def _tell(webhook: Webhook, flow_run_id: UUID, name: str, cause: str) -> None:
    text = f"The run {name} crashed. {cause}"
    TERMINAL.warning("%s", text)
    webhook.send("run-crashed", text, flow_run=str(flow_run_id))


def _signs_of_life(workspace: Workspace) -> Path:
    return prefect_home(workspace) / "running"


def _webhook(parameters: Mapping[str, Any]) -> Webhook:
    config = parameters.get("config")
    # A mistake in the settings file is one of the failures that the webhook is there for.
    url = os.environ.get(SERVED_WEBHOOK)
    with suppress(InputError):
        url = load_settings(Path(config) if config else None).operation.webhook
    return Webhook(url, Workspace(Path(parameters["workspace"]).expanduser().resolve()), warn)
