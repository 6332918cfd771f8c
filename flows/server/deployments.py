"""What `serve` offers in the dashboard."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from prefect import Flow
from prefect.client.orchestration import PrefectClient, get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import ConcurrencyLimitConfig, FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from flows.backtest import backtest
from flows.diagnose import diagnose
from flows.retrain import retrain
from flows.server.connection import Server
from flows.server.identity import PREFIX, identity
from flows.study import study
from meterdx.errors import InputError
from meterdx.settings import Serve
from meterdx.workspace import Workspace
from tasks.dashboard import CATCH_UP, TERMINAL

# Retraining takes turns on the workspace's lock. This leaves room to diagnose meanwhile.
RUNS_AT_ONCE = 3


@dataclass(frozen=True)
class Offer:
    flow: Flow[..., Any]
    name: str
    description: str
    # The workspace's identity.
    owner: str
    # Of the schedule that the settings give, whether it is on or off.
    slug: str
    schedule: Schedule | None
    parameters: dict[str, Any]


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
        return Offer(
            flow, title, description, identity(workspace), name, schedule, where | parameters
        )

    return [
        offer(retrain, "weekly", "Take what is new in the inbox; train all models.", models="all"),
        offer(retrain, "daily", "Take what is new in the inbox; train the daily models."),
        offer(retrain, "manual", "Retrain now. Choose Custom run to name exports or models."),
        offer(diagnose, "manual", "Write a work list for one export. Choose Custom run."),
        offer(backtest, "manual", "Replay the past, to see what daily retraining would have said."),
        offer(study, "manual", "Redo one of the papers' experiments. Choose Custom run."),
    ]


async def register(offered: list[Offer], server: Server, on_run: Any) -> Runner:
    """Returns a runner for the offers. Prefect calls `on_run` in each run's process."""
    # Schedules stay on while nobody serves them, so that the runs they missed can be seen.
    runner = Runner("meterdx", limit=RUNS_AT_ONCE, pause_on_shutdown=False, prefetch_seconds=0)
    async with get_client() as client:
        known = [await _known(client, offer, server) for offer in offered]
        missed: dict[str, list[FlowRun]] = {offer.flow.name: [] for offer in offered}
        for offer, before in zip(offered, known, strict=True):
            missed[offer.flow.name] += await _missed(client, before) if before else []
            # A flow that is handed over as an object is not looked for in the working directory.
            await runner.aadd_flow(
                offer.flow.with_options(on_running=[on_run]),
                name=offer.name,
                description=offer.description,
                entrypoint_type=EntrypointType.MODULE_PATH,
                **await _keeping_changes(client, offer, before),
            )
        for backlog in filter(None, missed.values()):
            await _catch_up(client, backlog)
    return runner


async def _known(client: PrefectClient, offer: Offer, server: Server) -> DeploymentResponse | None:
    try:
        known = await client.read_deployment_by_name(f"{offer.flow.name}/{offer.name}")
    except ObjectNotFound:
        return None
    # A workspace's own database moves with it, and is copied with it.
    if not server.own and not _is_ours(known, offer):
        raise InputError(
            f"The deployment {offer.flow.name}/{offer.name} on this server is not this "
            "workspace's. Give this one a serve.name of its own, or delete that deployment."
        )
    return known


def _is_ours(known: DeploymentResponse, offer: Offer) -> bool:
    if any(tag.startswith(PREFIX) for tag in known.tags):
        return offer.owner in known.tags
    # `serve` of meterdx 0.1 did not tag its deployments.
    served = known.entrypoint == f"{offer.flow.__module__}.{offer.flow.fn.__name__}"
    same_path = known.parameters.get("workspace") == offer.parameters["workspace"]
    return served and same_path and not known.work_pool_name


async def _keeping_changes(
    client: PrefectClient, offer: Offer, known: DeploymentResponse | None
) -> dict[str, Any]:
    """The offer, and what was added in the dashboard. The settings rule only what they name."""
    schedules: list[Any] = [offer.schedule] if offer.schedule else []
    if not known:
        return {"parameters": offer.parameters, "schedules": schedules, "tags": [offer.owner]}
    for each in known.schedules:
        if each.slug != offer.slug:
            kept = each.model_dump(include={"schedule", "active", "parameters", "slug"})
            schedules.append(DeploymentScheduleCreate(**kept))
        elif not offer.schedule:  # an update never removes a schedule that has a slug
            await client.delete_deployment_schedule(known.id, each.id)
    limit = None
    if known.global_concurrency_limit:
        options = known.concurrency_options
        limit = ConcurrencyLimitConfig(
            limit=known.global_concurrency_limit.limit,
            **(options.model_dump(exclude_none=True) if options else {}),
        )
    fields = offer.flow.parameters.properties
    return {
        "parameters": {k: v for k, v in known.parameters.items() if k in fields} | offer.parameters,
        "schedules": schedules,
        "tags": [offer.owner, *(tag for tag in known.tags if not tag.startswith(PREFIX))],
        "paused": known.paused,
        "concurrency_limit": limit,
    }


async def _missed(client: PrefectClient, deployment: DeploymentResponse) -> list[FlowRun]:
    overdue = FlowRunFilter(
        deployment_id={"any_": [deployment.id]},
        state={"type": {"any_": ["SCHEDULED"]}},
        next_scheduled_start_time={"before_": datetime.now(UTC)},
    )
    runs = await client.read_flow_runs(flow_run_filter=overdue)
    return [run for run in runs if run.auto_scheduled or CATCH_UP in run.tags]


async def _catch_up(client: PrefectClient, backlog: list[FlowRun]) -> None:
    """One run takes all that is in the inbox, so it stands for any number of missed ones."""
    TERMINAL.info("Scheduled runs were missed. Catching up with one run.")
    widest = backlog[0]
    assert widest.deployment_id
    # The workspace may have moved since, and the deployment now knows where to.
    asked = {k: v for k, v in widest.parameters.items() if k not in ("workspace", "config")}
    await client.create_flow_run_from_deployment(
        widest.deployment_id, parameters=asked, name=CATCH_UP, tags=[CATCH_UP]
    )
    for run in backlog:
        with suppress(ObjectNotFound):
            await client.delete_flow_run(run.id)
