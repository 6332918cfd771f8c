"""Judges the new exports' labels, before any model learns from them."""

from contextlib import suppress
from dataclasses import dataclass, field

from meterdx.errors import DamagedError
from meterdx.history import HeldExport, History
from meterdx.register import StoredRegister
from meterdx.releasing.audit import Audit
from meterdx.releasing.incumbent import incumbent
from meterdx.runs.releases import Change, Releases
from meterdx.runs.run import list_runs
from meterdx.settings import Settings
from meterdx.workspace import Workspace


@dataclass(frozen=True)
class Audited:
    set_aside: list[HeldExport] = field(default_factory=list)
    followed: Change | None = None


def audit(workspace: Workspace, settings: Settings, force: bool) -> Audited:
    champion = incumbent(workspace, forced=force)
    if not champion:
        return Audited()
    last = champion.run.manifest
    with suppress(DamagedError):
        last = list_runs(workspace)[-1].manifest
    history = History(workspace, settings)
    auditing = Audit(history, champion, settings, StoredRegister(workspace))
    # Format 1 held a model back for its labels, and left them in the history.
    judged = {e.sha256 for e in (last if last.format > 1 else champion.run.manifest).exports}
    set_aside = auditing.set_aside_doubtful(judged)
    if any(each.set_aside and each.sha256 not in judged for each in history.exports()):
        return Audited(set_aside, auditing.follow_lasting_change(Releases.load(workspace)))
    return Audited(set_aside)
