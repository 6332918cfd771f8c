"""`train`, `demo` and `simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from meterdx.errors import InputError
from meterdx.papers import PAPER_ROWS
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

ModelsOption = Annotated[
    str | None, typer.Option(metavar="daily|all|a,b", help="The models to train. Default: daily.")
]
RowsOption = Annotated[int, typer.Option(min=1, max=20_000_000, help="Rows to simulate.")]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same fleet.")]


def train(
    exports: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[EXPORT]...", help="Files or folders. Default: the inbox."),
    ] = None,
    models: ModelsOption = None,
    force: Annotated[bool, typer.Option("--force", help="Retrain though nothing changed.")] = False,
    register: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The meters in service. Later runs use it too."),
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add exports to the history, retrain, and diagnose the open faults."""
    _retrain(
        workspace, exports or [], models, config, force=force, register=register, as_json=as_json
    )


def demo(
    rows: RowsOption = PAPER_ROWS,
    seed: SeedOption = 0,
    models: ModelsOption = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE / "demo",
    as_json: JsonOption = False,
) -> None:
    """Simulate a fleet, train on it and diagnose its open faults, in a workspace of its own."""
    from meterdx.simulation.demo import prepare_demo

    place, config = prepare_demo(workspace, rows, seed)
    export = place.simulated_export
    console(stderr=True).print(f"Simulated {rows:,} failed meters: {export}")
    _retrain(place.root, [export], models, config, force=False, as_json=as_json)
    console(stderr=as_json).print(
        f"\nAll of this is simulated. To see the run in the dashboard:\n"
        f"  meterdx serve --workspace {place.root}"
    )


def simulate(
    output: Annotated[Path, typer.Option("-o", "--output", help="A .csv, .xlsx or .parquet file.")],
    rows: RowsOption = PAPER_ROWS,
    seed: SeedOption = 0,
    tickets: Annotated[
        bool, typer.Option("--tickets", help="With the demo's symptoms, codes and slow laboratory.")
    ] = False,
    register: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the fleet's register here too.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    as_json: JsonOption = False,
) -> None:
    """Write a simulated export."""
    from meterdx.exports import check_table_path, write_table
    from meterdx.simulation import simulator
    from meterdx.simulation.demo import FLEET
    from meterdx.simulation.register import register_for

    for path in filter(None, (output, register)):
        check_table_path(path)
    if register and register.resolve() == output.resolve():
        raise InputError("--output and --register name the same file.")
    simulation = simulator.simulate(rows, seed, FLEET if tickets else None)
    write_table(simulation.export, output)
    if register:
        write_table(register_for(simulation, seed), register)
    console(stderr=as_json).print(f"Wrote {rows:,} simulated rows to {output}")
    if as_json:
        print_json({"output": str(output), "rows": rows, "seed": seed, "simulated": True})


def _retrain(
    workspace: Path,
    exports: list[Path],
    models: str | None,
    config: Path | None,
    *,
    force: bool,
    register: Path | None = None,
    as_json: bool,
) -> None:
    from flows.server.audience import has_audience
    from meterdx.models.registry import select
    from meterdx.settings import load_settings
    from meterdx.workspace import Workspace

    # Mistakes that are quick to find are found before a server is started.
    settings = load_settings(config).changed({"training": {"models": models}} if models else {})
    names = select(settings.training.models if models is None else models)
    for path in (*exports, *filter(None, [register])):
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
    place, progress, result = Workspace.create(workspace), show_progress(), None
    if not (exports or force or register or has_audience(place)):
        from meterdx.stages.idle import idle_run

        result = idle_run(place, settings, progress.info)
    if result is None:
        from flows.server.connection import connected
        from meterdx.fitting.head_start import start_trainers

        if (exports or force) and not settings.training.dask_scheduler:
            start_trainers(names)
        with connected(place, settings):
            from flows.retrain import retrain

            result = retrain(
                place.root,
                [path.absolute() for path in exports],
                models,
                config.absolute() if config else None,
                force,
                register.absolute() if register else None,
            )
    _print_result(result, as_json=as_json)
    if as_json:
        print_json(result)


def _print_result(result: dict[str, Any], *, as_json: bool) -> None:
    from meterdx.reporting import leaderboard

    out = console(stderr=as_json)
    if not result["unchanged"]:
        out.print(f"\nLeaderboard{' on simulated data' * result['simulated']}", style="bold")
        print_table(out, *leaderboard.table(result["leaderboard"]))
        out.print("\n".join([leaderboard.CAPTION, *leaderboard.notes(result["leaderboard"])]))
    if result["attention"]:
        out.print("\nNeeds attention", style="bold yellow")
        out.print("\n".join(f"- {line}" for line in result["attention"]))
    out.print(f"\nChampion:  {result['champion']}\nReport:    {result['report']}")
    if result["open"] and result["work_list"]:
        out.print(f"Work list: {result['work_list'][-1]} ({result['open']:,} open faults)")


COMMANDS = (demo, simulate, train)
