"""What `serve` offers in the dashboard, and the process that runs it."""

import asyncio
import io
import signal
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import PrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from flows.diagnose import diagnose
from flows.retrain import retrain
from flows.server.connection import Server, full_disk
from flows.study import study
from meterdx.errors import InputError, MeterdxError
from meterdx.reporting.notify import Webhook
from meterdx.settings import Serve
from meterdx.workspace import Workspace
from tasks.dashboard import TERMINAL

CATCH_UP = "catch-up"
# Retraining takes turns on the workspace's lock. This leaves room to diagnose meanwhile.
RUNS_AT_ONCE = 3
SILENT_SECONDS = 60


@dataclass(frozen=True)
class Offer:
    flow: Flow[..., Any]
    name: str
    description: str
    schedule: Schedule | None = None
    parameters: dict[str, Any] = field(default_factory=dict)


def offers(workspace: Workspace, config: Path | None, settings: Serve) -> list[Offer]:
    """A scheduled one does the work of those after it, so the first that was missed catches up."""

    def offer(flow: Flow[..., Any], name: str, description: str, **parameters: str) -> Offer:
        # The demo's fleet gets no new records.
        cron = "" if workspace.is_demo else getattr(settings, name, "")
        try:
            schedule = Cron(cron, timezone=settings.timezone, slug=name) if cron else None
        except ValueError:
            raise InputError(
                f"Bad settings. serve.{name}: '{cron}' is not a cron line such as '0 2 * * *'."
            ) from None
        where = {"workspace": str(workspace.root), "config": config and str(config)}
        title = f"{settings.name}-{name}" if settings.name else name
        return Offer(flow, title, description, schedule, where | parameters)

    return [
        offer(retrain, "weekly", "Take what is new in the inbox; train all models.", models="all"),
        offer(retrain, "daily", "Take what is new in the inbox; train the daily models."),
        offer(retrain, "manual", "Retrain now. Choose Custom run to name exports or models."),
        offer(diagnose, "manual", "Write a work list for one export. Choose Custom run."),
        offer(study, "manual", "Redo one of the papers' experiments. Choose Custom run."),
    ]


async def serve(
    offered: list[Offer],
    server: Server,
    webhook: Webhook,
    *,
    on_ready: Callable[[], None],
    on_run: Any,
) -> None:
    """Run the deployments until SIGTERM or Ctrl-C. Prefect calls `on_run` in each run's process."""
    # Schedules stay on while nobody serves them, so that the runs they missed can be seen.
    runner = Runner("meterdx", limit=RUNS_AT_ONCE, pause_on_shutdown=False, prefetch_seconds=0)
    async with get_client() as client:
        known = [await _known(client, offer, server) for offer in offered]
        missed = [await _missed(client, each) if each else [] for each in known]
        ids = [await _add(runner, *pair, on_run) for pair in zip(offered, known, strict=True)]
        await _catch_up(client, dict(zip(ids, missed, strict=True)))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, runner.handle_sigterm)
    on_ready()
    # The runner prints tracebacks when it gives up on a server.
    with redirect_stdout(io.StringIO()):
        if problem := await _run(runner, server, webhook):
            webhook.send("serve-stopped", f"No more runs will start. {problem}")
            raise MeterdxError(problem)


async def _run(runner: Runner, server: Server, webhook: Webhook) -> str | None:
    """Returns what went wrong, unless it was asked to stop."""
    lost = f"Lost the Prefect server at {server.url}."
    running = asyncio.create_task(runner.start())
    was_full, polled, silent = None, None, 0
    while not running.done():
        await asyncio.wait([running], timeout=1)
        polled, silent = runner.last_polled, silent + 1 if runner.last_polled == polled else 0
        if silent > SILENT_SECONDS and not runner.stopping:
            await runner.astop()
            return lost
        # On a full disk the server cannot even record that a run is due, so no run can tell of it.
        if (full := full_disk(webhook.workspace)) and not was_full:
            TERMINAL.error("%s", full)
            webhook.send("disk-full", full)
        was_full = full
    return lost if running.exception() and not runner.stopping else None


async def _known(client: PrefectClient, offer: Offer, server: Server) -> DeploymentResponse | None:
    try:
        known = await client.read_deployment_by_name(f"{offer.flow.name}/{offer.name}")
    except ObjectNotFound:
        return None
    theirs = known.parameters.get("workspace")
    # A workspace's own database moves with it. On a shared server this is someone else's.
    if theirs != offer.parameters["workspace"] and not server.own:
        raise InputError(
            f"The deployment {offer.flow.name}/{offer.name} on this server belongs to the "
            f"workspace {theirs}. Give this one a serve.name of its own, or delete that deployment."
        )
    return known


async def _add(runner: Runner, offer: Offer, known: DeploymentResponse | None, on_run: Any) -> UUID:
    # A flow that is handed over as an object is not looked for in the working directory.
    return await runner.aadd_flow(
        offer.flow.with_options(on_running=[on_run]),
        name=offer.name,
        description=offer.description,
        parameters=offer.parameters,
        schedules=[offer.schedule] if offer.schedule else [],
        paused=bool(known and known.paused),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


async def _missed(client: PrefectClient, deployment: DeploymentResponse) -> list[FlowRun]:
    overdue = FlowRunFilter(
        deployment_id={"any_": [deployment.id]},
        state={"type": {"any_": ["SCHEDULED"]}},
        next_scheduled_start_time={"before_": datetime.now(UTC)},
    )
    runs = await client.read_flow_runs(flow_run_filter=overdue)
    return [run for run in runs if run.auto_scheduled or CATCH_UP in run.tags]


async def _catch_up(client: PrefectClient, missed: dict[UUID, list[FlowRun]]) -> None:
    """One run takes all that is in the inbox, so it stands for any number of missed ones."""
    backlog = [run for runs in missed.values() for run in runs]
    if not backlog:
        return
    TERMINAL.info("Scheduled runs were missed. Catching up with one run.")
    widest = next(deployment for deployment, runs in missed.items() if runs)
    await client.create_flow_run_from_deployment(widest, name=CATCH_UP, tags=[CATCH_UP])
    for run in backlog:
        with suppress(ObjectNotFound):
            await client.delete_flow_run(run.id)
