"""What is wrong with a workspace and will stay so until someone acts, from its small JSON files."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Self

from meterdx import history
from meterdx.runs.releases import Releases
from meterdx.runs.run import now
from meterdx.system.storage import read_typed, write_json
from meterdx.wording import Notice, notice
from meterdx.workspace import Workspace

if TYPE_CHECKING:
    from meterdx.settings import Operation

WATCH = "watch.json"
REFUSALS_NAMED = 3
# The events that say how a workspace stands. Notifications and `status --json` use these names.
REFUSED, SET_ASIDE, REGISTER, QUIET, HELD = EVENTS = (
    "export-refused",
    "export-set-aside",
    "register-refused",
    "no-usable-export",
    "champion-held",
)


@dataclass(frozen=True)
class Watch:
    """The last run's limits, so that the report and `status` judge alike without its settings."""

    since: str
    inbox: str
    stale_after_hours: float
    quiet_after_days: float
    held_after_days: float

    @classmethod
    def load(cls, workspace: Workspace) -> Self | None:
        try:
            return read_typed(workspace.root / WATCH, cls)
        except FileNotFoundError, ValueError:  # the next run writes it afresh
            return None

    @classmethod
    def of(cls, workspace: Workspace, operation: Operation) -> Self:
        inbox = str((operation.inbox or workspace.inbox).absolute())
        limits = operation.stale_after_hours, operation.quiet_after_days, operation.held_after_days
        watch, before = cls(now(), inbox, *limits), cls.load(workspace)
        return replace(watch, since=before.since) if before else watch

    def keep(self, workspace: Workspace) -> None:
        write_json(workspace.root / WATCH, self)


@dataclass(frozen=True)
class Trouble:
    event: str
    # The same for as long as it is the same trouble.
    key: str
    notice: Notice


def troubles(workspace: Workspace, watch: Watch | None = None) -> list[Trouble]:
    """The gravest first, and the newest of each kind. What takes time is judged by `watch`."""
    state, found = history.standing(workspace), list[Trouble]()
    watch = watch or Watch.load(workspace)
    if watch and not workspace.is_demo:
        found += _starved(state, watch) + _held(Releases.load(workspace), watch)
    inbox = Path(watch.inbox) if watch else workspace.inbox
    for each in sorted(state.refused, key=lambda each: each.since, reverse=True):
        said = notice("export-refused", message=each.message)
        found.append(Trouble(REFUSED, f"{each.file} {_modified(inbox / each.file)}", said))
    for export in reversed(state.set_aside):
        said = notice("set-aside", file=export.name, reason=export.set_aside, handle=export.handle)
        found.append(Trouble(SET_ASIDE, export.id, said))
    # Read here, since the register's own package needs Polars.
    with suppress(FileNotFoundError, ValueError):
        said = read_typed(workspace.root / "register" / "refusal.json", Notice)
        found.append(Trouble(REGISTER, str(said), said))
    return found


def standing(workspace: Workspace, watch: Watch | None = None) -> list[Notice]:
    """The troubles as a list for people, which weeks of refusals do not flood."""
    found = troubles(workspace, watch)
    unnamed = [each for each in found if each.event == REFUSED][REFUSALS_NAMED:]
    notices = [each.notice for each in found if each not in unnamed]
    return [*notices, notice("more-refused", count=len(unnamed))] if unnamed else notices


def is_older(moment: str, limit: timedelta) -> bool:
    return datetime.now(UTC) - datetime.fromisoformat(moment) > limit


def _starved(state: history.Standing, watch: Watch) -> list[Trouble]:
    """Silence may be a long weekend. Exports that come and cannot be used get less patience."""
    last = state.last_usable_export or watch.since
    unusable = [each.since for each in state.refused] + [each.added for each in state.set_aside]
    if max(unusable, default="") > last and is_older(
        last, timedelta(hours=watch.stale_after_hours)
    ):
        return [Trouble(QUIET, last, notice("nothing-usable", since=last[:10]))]
    if is_older(last, timedelta(days=watch.quiet_after_days)):
        return [Trouble(QUIET, last, notice("inbox-quiet", since=last[:10], inbox=watch.inbox))]
    return []


def _held(releases: Releases, watch: Watch) -> list[Trouble]:
    held = [*takewhile(lambda each: each.action == "held back", reversed(releases.log))]
    if not held or not is_older(since := held[-1].at, timedelta(days=watch.held_after_days)):
        return []
    said = notice("champion-held", since=since[:10], champion=releases.champion)
    return [Trouble(HELD, since, said)]


def _modified(path: Path) -> int:
    """Tells today's bad export from yesterday's of the same name."""
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return 0
