"""Makes a flow's end known, whether it fails, crashes, or is killed with nobody watching."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import TagsContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from flows.server import forms
from flows.server.audience import signs_of_runs
from flows.server.environment import SERVED_LANGUAGE, SERVED_WEBHOOK
from flows.server.identity import identity
from meterdx.errors import InputError, MeterdxError
from meterdx.exports.files import display_name
from meterdx.reporting.notify import Notifier
from meterdx.settings import load_settings
from meterdx.system.isolation import UNWANTED
from meterdx.system.presence import is_present, present
from meterdx.system.storage import is_full_disk
from meterdx.wording import notice, words
from meterdx.workspace import Workspace
from tasks.dashboard import TERMINAL, name_run, this_run, warn

UNFINISHED = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
# A run is on the server for a moment before its process can show that it is alive.
START_UP = timedelta(minutes=5)
TOLD = ".told"
# This process's signs of life. Each is held until the server has stored its run's end.
_held: dict[UUID, ExitStack] = {}
# In `serve`, the signals that have asked it to stop.
stops: Sequence[int] = ()


class _Flow[**P, R](Flow[P, R]):
    def serialize_parameters(self, parameters: Any) -> dict[str, Any]:
        """For the dashboard alone. JSON cannot hold a file name that was unzipped as GBK."""
        shown = json.dumps(super().serialize_parameters(parameters), ensure_ascii=False)
        return dict(json.loads(display_name(shown)))


def supervised_flow[**P, R](work: Callable[P, R]) -> Flow[P, R]:
    """`@flow`, for a function with the parameters `workspace` and `config`."""

    @functools.wraps(work)
    def watched(*args: P.args, **kwargs: P.kwargs) -> R:
        call = inspect.signature(work).bind(*args, **kwargs)
        call.apply_defaults()
        with _watching(call.arguments):
            return work(*call.args, **call.kwargs)

    return _Flow(
        watched,
        on_completion=[_let_go],
        on_failure=[_let_go],
        on_crashed=[report_crash, _let_go],
        on_cancellation=[cancel_tasks],
        persist_result=False,
    )


@contextmanager
def _watching(arguments: dict[str, Any]) -> Iterator[None]:
    run, notifier, sign = this_run(), _notifier(arguments), None
    try:
        if run.deployment_id:
            with get_client(sync_client=True) as client:
                own = client.read_deployment(run.deployment_id).parameters.get("workspace")
            arguments |= forms.checked(arguments, own)
        notifier = replace(notifier, workspace=Workspace.open(arguments["workspace"]))
        sign = signs_of_runs(notifier.workspace) / str(run.id)
        _held[run.id] = ExitStack()
        _held[run.id].enter_context(present(sign))
        close_orphans(notifier)
        name_run(_subject(arguments))
        # A task with a tag would ask the server for a concurrency slot.
        with TagsContext():
            yield
    except Exception as error:
        full = is_full_disk(error)
        cause = f"The disk is full. {error}" if full else str(error) or type(error).__name__
        failed = notice("run-failed", cause=cause)
        if run.deployment_id:  # a command prints its own error
            TERMINAL.error("%s", words(failed))
        notifier.send("run-failed", failed, flow_run=str(run.id))
        # The server may never hear of this failure, so the next run checks that it did.
        if sign:
            with suppress(OSError):
                sign.with_suffix(TOLD).touch()
        if full:
            raise MeterdxError(cause) from error
        raise


def _subject(arguments: Mapping[str, Any]) -> str:
    """A run's name until it has an outcome: the study, and the first of its exports."""
    exports = [arguments["export"]] if "export" in arguments else arguments.get("exports") or []
    files = [display_name(path.name) for path in exports[:1]] + ["and more"] * (len(exports) > 1)
    return " ".join(filter(None, [arguments.get("name"), *files])) or "the workspace's exports"


def _let_go(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    _held.pop(flow_run.id, ExitStack()).close()


def report_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Prefect calls this in the dying process, or else in the one that started it."""
    if stops:
        # A process that is still starting cannot answer a cancel, so Prefect takes it for a crash.
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(flow_run.id, Cancelled(), force=True)
    else:
        _tell(_notifier(flow_run.parameters), flow_run.id, state.message)
    close_tasks(flow_run.id)


def cancel_tasks(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """The tasks that a cancel cut short did not fail."""
    with get_client(sync_client=True) as client:
        wanted = TaskRunFilter(flow_run_id={"any_": [flow_run.id]})
        for task in client.read_task_runs(task_run_filter=wanted):
            end = task.state
            failed_alone = end and end.is_failed() and UNWANTED not in (end.message or "")
            if end and not end.is_completed() and not failed_alone:
                client.set_task_run_state(task.id, Cancelled(), force=True)


def close_orphans(notifier: Notifier) -> None:
    """Mark this workspace's runs whose process is gone as Crashed, with their tasks."""
    workspace = notifier.workspace
    folder = signs_of_runs(workspace)
    ours = FlowRunFilter(state=UNFINISHED, tags={"all_": [identity(workspace)]})
    with get_client(sync_client=True) as client:
        suspects = {UUID(sign.stem) for sign in folder.glob("*-*-*-*-*")}
        for run in client.read_flow_runs(flow_run_filter=ours):
            started = run.state and run.state.timestamp < datetime.now(UTC) - START_UP
            # A form may have sent a run of our deployment to another workspace.
            if started and run.parameters.get("workspace") == str(workspace.root):
                suspects.add(run.id)
        for suspect in suspects:
            sign, told = folder / str(suspect), folder / f"{suspect}{TOLD}"
            if not is_present(sign):
                if _close(client, suspect, sign) and not told.exists():
                    _tell(notifier, suspect)
                sign.unlink(missing_ok=True)
                told.unlink(missing_ok=True)


def _close(client: SyncPrefectClient, orphan: UUID, sign: Path) -> bool:
    """Returns whether its crash is news."""
    try:
        state = client.read_flow_run(orphan).state
    except ObjectNotFound:  # it reported to another server, and took its sign away if it ended
        return sign.exists()
    # The last task states of a run that has just ended may still be on their way.
    if not state or (state.is_final() and not sign.exists()):
        return False
    close_tasks(orphan)
    if state.is_final():
        return False
    ended = Cancelled if state.is_cancelling() else Crashed
    end: State[Any] = ended(message="It never reported its end.")
    # Not forced, so the server keeps an end that it has heard of meanwhile.
    stored = client.set_flow_run_state(orphan, end).state
    return bool(stored and stored.is_crashed())


def close_tasks(flow_run_id: UUID | str) -> None:
    wanted = TaskRunFilter(flow_run_id={"any_": [flow_run_id]}, state=UNFINISHED)
    with get_client(sync_client=True) as client:
        for task in client.read_task_runs(task_run_filter=wanted):
            client.set_task_run_state(task.id, Crashed(message="Its process ended."), force=True)


def _tell(notifier: Notifier, flow_run_id: UUID, cause: str | None = None) -> None:
    crashed = notice("run-crashed", cause=cause or notice("process-killed"))
    TERMINAL.warning("%s", words(crashed))
    notifier.send("run-crashed", crashed, flow_run=str(flow_run_id))


def _notifier(parameters: Mapping[str, Any]) -> Notifier:
    root, config = (forms.as_meant(parameters.get(name) or "") for name in ("workspace", "config"))
    # A mistake in the settings file is one of the failures that notifications are there for.
    url, language = os.environ.get(SERVED_WEBHOOK), os.environ.get(SERVED_LANGUAGE, "en")
    with suppress(InputError):
        settings = load_settings(config)
        url, language = settings.operation.webhook, settings.language
    return Notifier(Workspace((root or Path()).resolve()), url, language, warn)
