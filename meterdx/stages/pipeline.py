"""The one pipeline. The retraining flow, the backtest and the tests differ only in their runner."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from meterdx.diagnosis.queue import Diagnosed
from meterdx.errors import MeterdxError
from meterdx.fitting.jobs import Job
from meterdx.fleet.results import Assessed
from meterdx.models.registry import BLEND
from meterdx.reporting.attention import attention
from meterdx.reporting.health import Watch
from meterdx.runs.integrity import is_intact
from meterdx.runs.releases import Decision, Releases
from meterdx.runs.results import Evaluation, Ingested, Reported
from meterdx.runs.run import CANDIDATE, TRIAL, Failed, Run, list_runs, now
from meterdx.settings import Settings
from meterdx.stages.audit import audit
from meterdx.stages.diagnose import diagnose
from meterdx.stages.encode import encode
from meterdx.stages.evaluate import evaluate
from meterdx.stages.finish import finish, publish
from meterdx.stages.fleet import assess_fleet, take_register
from meterdx.stages.ingest import ingest
from meterdx.stages.monitor import monitor
from meterdx.stages.open_run import open_run
from meterdx.stages.prepare import clean, screen, split
from meterdx.stages.refit import is_planned, members_of, plan_refit
from meterdx.stages.release import release
from meterdx.stages.report import REPORT, report
from meterdx.stages.train import train_here
from meterdx.system.storage import plain
from meterdx.workspace import FORMAT, Workspace


class Runner:
    """Does each stage here and now. The flow's runner makes each a Prefect task instead."""

    def __init__(self, threads: int = 1) -> None:
        self._threads = threads

    def do[*Arguments, T](self, stage: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return stage(*arguments)

    def expect(self, models: list[str]) -> None:
        """These models will be trained in a few stages' time."""

    def undisturbed(self) -> AbstractContextManager[None]:
        """Surrounds the steps from the switch of champions to latest/, which belong together."""
        return nullcontext()

    def train(self, jobs: list[Job]) -> dict[Job, str]:
        """Says why each job that failed did so."""
        causes = {}
        for job in jobs:
            try:
                train_here(job, self._threads)
            except Exception as error:
                causes[job] = f"{type(error).__name__}: {error}"
        return causes


def take_exports(
    runner: Runner,
    workspace: Workspace,
    settings: Settings,
    exports: Sequence[Path],
    force: bool,
    register: Path | None = None,
) -> Ingested:
    Watch.of(workspace, settings.operation).keep(workspace)
    ingested = runner.do(ingest, workspace, settings, exports, force, register)
    runner.do(take_register, workspace, settings, register)
    runner.do(audit, workspace, settings, force)
    return ingested


def learn(runner: Runner, run: Run) -> None:
    """From the records to the refitted models."""
    runner.expect(run.manifest.models)
    runner.do(clean, run)
    runner.do(screen, run)
    runner.do(split, run)
    runner.do(encode, run)

    failures = {} if run.find(Evaluation) else runner.train(_trials_and_refits(runner, run))
    runner.do(evaluate, run, {job.name: why for job, why in failures.items() if job.fit == TRIAL})
    if failures := runner.train(_refits(runner, run)):
        said = (f"The refit of {job.name} failed: {why}" for job, why in failures.items())
        raise MeterdxError(" ".join(said))


def _trials_and_refits(runner: Runner, run: Run) -> list[Job]:
    """A likely member's refit follows its trial at once, in the process that has its imports."""
    refits = {job.name: job for job in _refits(runner, run)}
    trials = [Job(run, n, refit_follows=n in refits) for n in run.manifest.models if n != BLEND]
    return [job for trial in trials for job in (trial, refits.get(trial.name)) if job]


def _refits(runner: Runner, run: Run) -> list[Job]:
    if not is_planned(run):
        runner.do(plan_refit, run)
    return [Job(run, name, CANDIDATE) for name in members_of(run)]


def present(runner: Runner, run: Run) -> None:
    """Bring the run's work list and report, and latest/, up to date with the workspace."""
    champion = Releases.load(run.workspace).champion
    if (queue := run.find(Diagnosed)) and queue.champion != champion:
        run.forget(Diagnosed)
        run.forget(Assessed)
    runner.do(diagnose, run)
    runner.do(monitor, run)
    runner.do(assess_fleet, run)
    if plain(run.find(Reported)) != plain(Reported(champion or "", attention(run))):
        run.forget(Reported)
    runner.do(report, run)
    publish(run)


def retrain(
    runner: Runner, workspace: Workspace, settings: Settings, ingested: Ingested, force: bool
) -> tuple[Run, bool]:
    """The run for today's records, and whether it was complete already."""
    run = open_run(workspace, settings, ingested, force=force)
    if run.complete:
        present(runner, run)
        return run, True
    try:
        learn(runner, run)
        with runner.undisturbed():
            runner.do(release, run)
            present(runner, run)
            finish(run, settings.operation.keep_runs)
    except Exception as error:
        with suppress(OSError):  # a full disk must not hide the cause
            run.keep(Failed(now(), str(error)))
        raise
    return run, False


def refresh_latest(workspace: Workspace) -> None:
    """After the champion was changed outside a run."""
    for run in [run for run in list_runs(workspace) if run.find(Decision) or run.complete][-1:]:
        if is_intact(run) and run.manifest.format == FORMAT:
            present(Runner(), run)
        else:
            # The report cannot be made again, and must not speak for another champion.
            run.forget(Diagnosed)
            diagnose(run)
            publish(run)
            (workspace.latest / REPORT).unlink(missing_ok=True)
