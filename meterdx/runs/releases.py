"""Which run is the champion, and the log of every decision about that.

Both live in one file that is replaced whole, so a switch and its reason never part.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import ClassVar, Literal, Self

from meterdx.errors import DamagedError, InputError
from meterdx.runs.card import Card, card_path
from meterdx.runs.migrations import migrate
from meterdx.runs.run import MANIFEST, Run, Summary, list_runs, now
from meterdx.system.storage import read_typed, write_json
from meterdx.wording import Notice, notice, words
from meterdx.workspace import Workspace

REMEDY = "Restore it from a backup, or name the champion again with `meterdx promote RUN`."

Action = Literal["promoted", "held back", "rolled back"]


@dataclass(frozen=True)
class Decision:
    STAGE: ClassVar[str] = "release"
    at: str
    action: Action
    run: str
    reason: Notice
    previous: str | None
    by_hand: bool = False

    @property
    def promoted(self) -> bool:
        return self.action == "promoted"

    def summary(self) -> Summary:
        return vars(self) | {"reason": words(self.reason)}


@dataclass(frozen=True)
class Change:
    """Exports that were set aside and then followed, because their labels proved lasting."""

    at: str
    exports: list[str]
    # Set if the faults before it no longer help to diagnose those after.
    since: date | None

    @property
    def notice(self) -> Notice:
        commands = [f"`meterdx forget {export}`" for export in self.exports]
        code = "followed-since" if self.since else "followed"
        return notice(code, exports=len(commands), since=str(self.since), commands=commands)


@dataclass
class _Stored:
    # Past champions and then the present one. A rollback takes the last one off.
    line: list[str] = field(default_factory=list)
    # After a rollback no run replaces the champion, until someone promotes one.
    pinned: bool = False
    log: list[Decision] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)


@dataclass(kw_only=True)
class Releases(_Stored):
    workspace: Workspace

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        migrate(workspace)
        if workspace.releases.exists():
            return cls(**vars(read_typed(workspace.releases, _Stored, REMEDY)), workspace=workspace)
        if any(run.complete or run.find(Decision) for run in list_runs(workspace)):
            raise DamagedError(workspace.releases, None, REMEDY)
        return cls(workspace=workspace)

    @property
    def champion(self) -> str | None:
        return self.line[-1] if self.line else None

    @property
    def protected(self) -> list[str]:
        """The champion and its rollback target."""
        return self.line[-2:]

    def run(self, run_id: str | None = None) -> Run:
        if not (run_id := run_id or self.champion):
            raise InputError(
                f"The workspace {self.workspace.root} has no champion yet. "
                "Run `meterdx train EXPORT`, or name another one with --workspace."
            )
        return Run(self.workspace.runs / run_id)

    def card(self) -> Card | None:
        return Card.load(self.run()) if self.line else None

    def can_serve(self, run_id: str) -> bool:
        run = self.run(run_id)
        return (run.folder / MANIFEST).exists() and card_path(run).exists()

    def rollback_target(self) -> str:
        earlier = [run_id for run_id in self.line[:-1] if self.can_serve(run_id)]
        if not earlier:
            raise InputError("There is no earlier champion to roll back to.")
        return earlier[-1]

    def record(
        self, action: Action, run_id: str, reason: Notice, *, by_hand: bool = False
    ) -> Decision:
        """Log a decision, and act on it."""
        decision = Decision(now(), action, run_id, reason, self.champion, by_hand)
        if action == "promoted":
            self.line = [*(r for r in self.line if r != run_id and self.can_serve(r)), run_id]
            self.pinned = False
        elif action == "rolled back":
            self.line = self.line[: self.line.index(run_id) + 1]
            self.pinned = True
        self.log.append(decision)
        self.save()
        return decision

    def save(self) -> None:
        write_json(self.workspace.releases, _Stored(self.line, self.pinned, self.log, self.changes))
