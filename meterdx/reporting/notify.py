"""Tells people what needs them. The address is often a secret, so it is never shown."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from meterdx.reporting.delivery import deliver
from meterdx.reporting.health import EVENTS, Trouble
from meterdx.reporting.links import link
from meterdx.runs.releases import Decision
from meterdx.runs.run import now
from meterdx.system.storage import read_typed, write_json
from meterdx.wording import Notice, notice, words
from meterdx.workspace import Workspace

MAX_TEXT = 1500
# What was delivered and still stands. Anything else is sent again by the next run.
DELIVERED = "notified.json"
# The report speaks of these, so their messages link to it.
REPORTED = (*EVENTS, "model-held-back")


@dataclass(frozen=True)
class Notifier:
    workspace: Workspace
    url: str | None = field(repr=False)
    language: str = "en"
    warn: Callable[[str], None] = logging.getLogger("meterdx").warning

    def send(self, event: str, said: Notice, **details: str) -> bool:
        """Returns whether it was delivered. A failure to deliver never fails a run."""
        if not self.url:
            return False
        where = str(self.workspace.root)
        text = f"meterdx ({where}): {words(said, self.language)[:MAX_TEXT]}"
        if event in REPORTED and (address := link()):
            text, details = f"{text}\n{address}", details | {"link": address}
        message = {"text": text, "event": event, "workspace": where, "at": now(), **details}
        if problem := deliver(self.url, message):
            self.warn(f"A notification was not delivered ({problem}): {words(said)}")
        return not problem

    def tell_of(self, troubles: Sequence[Trouble]) -> None:
        for event in EVENTS:
            self.once_each(event, {t.key: t.notice for t in troubles if t.event == event})

    def tell_if_held_back(self, decision: Decision) -> None:
        if not decision.promoted:
            said = notice("run-held-back", run=decision.run, reason=decision.reason)
            self.once_each("model-held-back", {decision.run: said}, run=decision.run)

    def once_each(self, event: str, standing: Mapping[str, Notice], **details: str) -> None:
        """Send those that were not delivered yet, and forget those that no longer stand."""
        path, delivered = self.workspace.root / DELIVERED, {}
        with suppress(FileNotFoundError, ValueError):  # at worst, something is told twice
            delivered = read_typed(path, dict[str, list[str]])
        before = delivered.get(event, [])
        after = [key for key in standing if key in before]
        for key, said in standing.items():
            if key not in before:
                if not self.send(event, said, **details):
                    break
                after.append(key)
        if after != before:
            write_json(path, delivered | {event: after})
