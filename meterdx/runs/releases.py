"""Which run is the champion, and the log of every decision about that.

Both live in one file that is replaced whole, so a switch and its reason never part.
"""

from dataclasses import dataclass
from typing import Any, Self

from meterdx.errors import InputError
from meterdx.runs.run import CANDIDATE, Run, Summary, now
from meterdx.system.storage import read_json, write_json
from meterdx.workspace import Workspace

FILE = "releases.json"
# Describes a candidate. It is written last, so a run that has one can be promoted.
CARD = "card.json"


@dataclass
class Releases:
    workspace: Workspace
    # Past champions and then the present one. A rollback takes the last one off.
    line: list[str]
    # After a rollback no run replaces the champion, until someone promotes one.
    pinned: bool
    log: list[Summary]

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        path = workspace.root / FILE
        stored = read_json(path) if path.exists() else {"line": [], "pinned": False, "log": []}
        return cls(workspace, **stored)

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

    def card(self) -> Summary:
        """The champion's card; empty if there is no champion."""
        return read_json(self.run().folder / CANDIDATE / CARD) if self.line else {}

    def can_serve(self, run_id: str) -> bool:
        folder = self.run(run_id).folder
        return (folder / "run.json").exists() and (folder / CANDIDATE / CARD).exists()

    def rollback_target(self) -> str:
        earlier = [run_id for run_id in self.line[:-1] if self.can_serve(run_id)]
        if not earlier:
            raise InputError("There is no earlier champion to roll back to.")
        return earlier[-1]

    def record(self, action: str, run_id: str, reason: str, **details: Any) -> Summary:
        """Log "promoted", "held back" or "rolled back", and act on it."""
        decision: Summary = {"at": now(), "action": action, "run": run_id, "reason": reason}
        decision |= {"previous": self.champion, **details}
        if action == "promoted":
            self.line = [*(r for r in self.line if r != run_id and self.can_serve(r)), run_id]
            self.pinned = False
        elif action == "rolled back":
            self.line = self.line[: self.line.index(run_id) + 1]
            self.pinned = True
        self.log.append(decision)
        stored = {"line": self.line, "pinned": self.pinned, "log": self.log}
        write_json(self.workspace.root / FILE, stored)
        return decision
