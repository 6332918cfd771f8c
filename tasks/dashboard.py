"""What tasks show in the Prefect dashboard. Users' text is escaped on its way there."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

# The command line prints this logger's lines.
TERMINAL = logging.getLogger("meterdx")
MAX_ROWS = 100


def say(line: str, level: int = logging.INFO) -> None:
    get_run_logger().log(level, "%s", line)
    TERMINAL.log(level, "%s", line)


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
) -> None:
    """Publish an artifact: a title, some sentences and a table."""
    blocks = [f"### {escape(title)}", *map(escape, lines)]
    if rows:
        cells = [map(escape, header), ["---"] * len(header)]
        cells += [map(escape, row) for row in rows[:MAX_ROWS]]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in cells))
    if len(rows) > MAX_ROWS:
        blocks.append(f"The first {MAX_ROWS} of {len(rows):,} rows.")
    create_markdown_artifact("\n\n".join(blocks), key=key, description=escape(title))
