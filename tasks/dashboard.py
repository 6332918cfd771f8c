"""What tasks show in the Prefect dashboard. Users' text is escaped on its way there."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import httpx
from prefect import get_run_logger
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.exceptions import MissingContextError

from meterdx.reporting.links import FROM_DASHBOARD, link

# The command line prints this logger's lines.
TERMINAL = logging.getLogger("meterdx")
MAX_ROWS = 100
CATCH_UP = "catch-up"


def say(line: str, level: int = logging.INFO) -> None:
    with suppress(MissingContextError):
        get_run_logger().log(level, "%s", line)
    TERMINAL.log(level, "%s", line)


def warn(line: str) -> None:
    say(line, logging.WARNING)


def this_run() -> FlowRun:
    """The flow run as it was when it began."""
    context = FlowRunContext.get()
    assert context
    assert context.flow_run
    return context.flow_run


def name_run(title: str) -> None:
    """It takes the place of Prefect's two random words, and follows a name that was chosen."""
    run = this_run()
    if run.name == CATCH_UP or not re.fullmatch("[a-z]+-[a-z]+", run.name.lower()):
        title = f"{run.name}: {title}"
    with get_client(sync_client=True) as client:
        _publish(client.set_flow_run_name, run.id, title)


def escape(value: Any) -> str:
    """Text as Markdown that shows just that text. Character references are never markup."""
    if value is None:
        return ""
    text = f"{value:,}" if isinstance(value, int) else " ".join(str(value).split())
    return re.sub(r"[!-+/:-@\[-`{-~]|(?<=www)\.|^-", lambda mark: f"&#{ord(mark[0])};", text)


def show(
    key: str,
    title: str,
    *lines: str,
    header: Sequence[Any] = (),
    rows: Sequence[Sequence[Any]] = (),
    pages: Mapping[str, str] | None = None,
) -> None:
    """Publish an artifact: a title, some sentences, links to the readers' pages, and a table."""
    blocks = [f"### {escape(title)}", *map(escape, lines)]
    for label, page in (pages or {}).items():
        if address := link(page, FROM_DASHBOARD):
            blocks.append(f"[{escape(label)}]({address})")
    if rows:
        cells = [map(escape, header), ["---"] * len(header)]
        cells += [map(escape, row) for row in rows[:MAX_ROWS]]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in cells))
    if len(rows) > MAX_ROWS:
        blocks.append(f"The first {MAX_ROWS} of {len(rows):,} rows.")
    _publish(create_markdown_artifact, "\n\n".join(blocks), key=key, description=escape(title))


def progress_bar(key: str, title: str, total: int) -> Callable[[int], None]:
    """Publish a bar at zero. What is returned moves it to a count."""
    artifact = _publish(create_progress_artifact, 0, key=key, description=f"{title}: 0 of {total}")

    def move(done: int) -> None:
        if artifact:
            caption = f"{title}: {done} of {total}"
            _publish(update_progress_artifact, artifact, 100 * done / total, caption)

    return move


def _publish(request: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """A model matters more than its page in the dashboard, so the run goes on without it."""
    try:
        return request(*args, **kwargs)
    except httpx.HTTPError:
        warn("The Prefect server does not answer. Going on without it.")
        return None
