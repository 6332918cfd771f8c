"""`serve`."""

import signal
from typing import Annotated, Any

import typer

from meterdx_cli.terminal import (
    DEFAULT_WORKSPACE,
    ConfigOption,
    JsonOption,
    WorkspaceOption,
    console,
    print_json,
    show_progress,
)


def serve(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 4200. 0 takes a free one.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="Default: 127.0.0.1. Any other needs serve.auth.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the dashboard and the readers' pages, and retrain from the inbox on a schedule."""
    from flows.server import serving
    from meterdx.settings import load_settings
    from meterdx.workspace import Workspace

    if config is None and Workspace.open(workspace).is_demo:
        config = Workspace.open(workspace).root / "simulated.toml"
    given = {
        name: value for name, value in {"port": port, "host": host}.items() if value is not None
    }
    settings = load_settings(config).changed({"serve": given})
    place = Workspace.create(workspace)

    def ready(dashboard: str, pages: str | None) -> None:
        inbox = (settings.operation.inbox or place.inbox).absolute()
        readers = pages or "not served; give them a port of their own with --port"
        lines = [f"Dashboard: {dashboard}", f"Readers:   {readers}", f"Inbox:     {inbox}"]
        for name in ("daily", "weekly"):
            cron = not place.is_demo and getattr(settings.serve, name)
            when = f"{cron} ({settings.serve.timezone})" if cron else "only by hand"
            lines.append(f"{name.title() + ':':<10} {when}")
        console(stderr=as_json).print("\n".join([*lines, "Stop with Ctrl-C."]))
        if as_json:
            print_json(
                {"dashboard": dashboard, "pages": pages, "inbox": inbox, "workspace": place.root}
            )
            console().file.flush()

    show_progress()
    serving.serve(
        place, config and config.absolute(), settings, on_ready=ready, on_run=use_terminal
    )


def use_terminal(flow: Any, flow_run: Any, state: Any) -> None:
    """A run's process shares the terminal. On Ctrl-C it waits for `serve` to cancel it."""
    show_progress()
    signal.signal(signal.SIGINT, signal.SIG_IGN)


COMMANDS = (serve,)
