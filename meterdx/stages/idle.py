"""A run that has nothing to do is over before a server could have started for it."""

from collections.abc import Callable
from contextlib import suppress

from meterdx.errors import MeterdxError
from meterdx.history import History
from meterdx.reporting import health
from meterdx.reporting.notify import Notifier
from meterdx.runs.run import Summary
from meterdx.settings import Settings
from meterdx.stages.finish import NOTHING_NEW, sign_off
from meterdx.stages.open_run import open_run
from meterdx.stages.pipeline import Runner, present, take_exports
from meterdx.workspace import Workspace


def idle_run(
    workspace: Workspace, settings: Settings, say: Callable[[str], None]
) -> Summary | None:
    """None if there is work or a failure. Either is left to the flow, which records and reports."""
    inbox = settings.operation.inbox or workspace.inbox
    with suppress(MeterdxError, OSError), workspace.locked(on_wait=say):
        if settings.fleet.register_path or History(workspace, settings).has_news(inbox):
            return None
        ingested = take_exports(Runner(), workspace, settings, (), force=False)
        if (run := open_run(workspace, settings, ingested)).complete:
            notifier = Notifier(workspace, settings.operation.webhook, settings.language)
            notifier.tell_of(health.troubles(workspace))
            present(Runner(), run)
            say(NOTHING_NEW.format(run.id))
            return sign_off(run, ingested, settings, notifier, unchanged=True)
    return None
