"""`backtest`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from meterdx_cli.terminal import (
    DEFAULT_WORKSPACE,
    ConfigOption,
    JsonOption,
    WorkspaceOption,
    console,
    print_json,
    print_table,
    show_progress,
)


def backtest(
    exports: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[EXPORT]...", exists=True, help="Default: the history."),
    ] = None,
    start: Annotated[
        datetime | None,
        typer.Option("--from", formats=["%Y-%m-%d"], help="Default: the newest fifth's first day."),
    ] = None,
    steps: Annotated[int, typer.Option(min=1, max=1000, help="How many times to retrain.")] = 12,
    models: Annotated[
        str | None, typer.Option(metavar="daily|all|a,b", help="Default: the quick ones.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what daily retraining would have said. Run it again to resume. Nothing is released."""
    from flows.server.connection import connected
    from meterdx.models.registry import select
    from meterdx.settings import load_settings
    from meterdx.workspace import Workspace

    settings = load_settings(config)
    select(settings.training.models if models is None else models)
    place = Workspace.create(workspace)
    show_progress()
    with connected(place, settings):
        from flows.backtest import backtest as replay
        from meterdx.reporting.pages.backtest_page import table

        paths = [path.absolute() for path in exports or []]
        config = config.absolute() if config else None
        result = replay(place.root, paths, start.date() if start else None, steps, models, config)
    out = console(stderr=as_json)
    out.print(f"\nBacktest{' on simulated data' * result['simulated']}", style="bold")
    print_table(out, *table(result))
    out.print(f"Page: {result['report']}")
    if as_json:
        print_json(result)


COMMANDS = (backtest,)
