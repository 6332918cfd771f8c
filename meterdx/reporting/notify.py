"""Tells a webhook what needs a person. Its address is often a secret, so it is never shown."""

import glob
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from meterdx.runs.releases import Decision
from meterdx.runs.results import Ingested
from meterdx.runs.run import Run, Summary, now
from meterdx.system.storage import read_json, write_json
from meterdx.wording import words
from meterdx.workspace import Workspace

TIMEOUT_SECONDS = 5
MAX_TEXT = 1500
# What was delivered and still stands. Anything else is sent again by the next run.
DELIVERED = "notified.json"


@dataclass(frozen=True)
class Webhook:
    url: str | None
    workspace: Workspace
    warn: Callable[[str], None] = logging.getLogger("meterdx").warning

    def send(self, event: str, text: str, **details: str) -> bool:
        """Returns whether it was delivered. A webhook's failure never fails a run."""
        if not self.url:
            return False
        where = str(self.workspace.root)
        message = {"text": f"meterdx ({where}): {text[:MAX_TEXT]}", "event": event}
        message |= {"workspace": where, "at": now(), **details}
        try:
            # Streamed, so that an endless answer is not waited for.
            with httpx.stream("POST", self.url, json=message, timeout=TIMEOUT_SECONDS) as answer:
                if answer.is_success:
                    return True
                problem = f"it answered {answer.status_code}"
        except Exception as error:
            problem = type(error).__name__
        self.warn(f"The webhook was not told ({problem}): {text}")
        return False

    def tell_of_refusals(self, ingested: Ingested) -> None:
        if not self.url or not ingested.inbox:
            return
        standing = {
            f"{each['message']} {_modified(Path(ingested.inbox), each['file'])}": (
                f"An export was refused. {each['message']}"
            )
            for each in refused(ingested)
        }
        self._once_each("export-refused", standing)

    def tell_if_held_back(self, run: Run) -> None:
        if self.url and not (decision := run.get(Decision)).promoted:
            text = f"The model of run {run.id} was held back. {words(decision.reason)}"
            self._once_each("model-held-back", {run.id: text}, run=run.id)

    def _once_each(self, event: str, standing: dict[str, str], **details: str) -> None:
        path = self.workspace.root / DELIVERED
        delivered = read_json(path) if path.exists() else {}
        before = delivered.get(event, [])
        after = [key for key in standing if key in before]
        for key, text in standing.items():
            if key not in before:
                if not self.send(event, text, **details):
                    break
                after.append(key)
        if after != before:
            write_json(path, delivered | {event: after})


def refused(ingested: Ingested) -> list[Summary]:
    return [each for each in ingested.receipts if "refused" in each["outcome"]]


def _modified(inbox: Path, name: str) -> list[int]:
    """Tells today's bad export from yesterday's of the same name."""
    with suppress(OSError):
        return sorted(path.stat().st_mtime_ns for path in inbox.rglob(glob.escape(name)))
    return []
