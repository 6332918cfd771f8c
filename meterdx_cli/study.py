"""`study`."""

from pathlib import Path
from typing import Annotated

import typer

from meterdx.studies import StudyName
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


def study(
    name: StudyName,
    exports: Annotated[
        list[Path], typer.Argument(metavar="EXPORT...", exists=True, help="Files or folders.")
    ],
    models: Annotated[
        str | None, typer.Option(metavar="all|a,b", help="Default: the study's own.")
    ] = None,
    repeats: Annotated[int | None, typer.Option(min=1, help="Random 80/20 splits.")] = None,
    folds: Annotated[int | None, typer.Option(min=3, help="Stratified folds instead.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Redo one of the papers' experiments. Run it again to resume. The champion never changes."""
    from flows.server.connection import connected
    from meterdx.settings import load_settings
    from meterdx.studies.designs import DESIGNS
    from meterdx.workspace import Workspace

    settings = load_settings(config)
    DESIGNS[name].choose_models(models)
    place = Workspace.create(workspace)
    show_progress()
    with connected(place, settings):
        from flows.study import study as run_study
        from meterdx.studies.results import table

        paths = [path.absolute() for path in exports]
        config = config.absolute() if config else None
        result = run_study(name, paths, place.root, models, config, repeats, folds)
    out = console(stderr=as_json)
    out.print(f"\n{DESIGNS[name].question} Mean ± spread over {result['splits']}.", style="bold")
    print_table(out, *table(result["summary"]))
    if name == "protocol":
        out.print("The papers' order scores synthetic rows, so its figures forecast nothing.")
    for each in result["failed"]:
        out.print(f"{each['model']} failed in {each['variant']}: {each['notes'][0]}")
    out.print(f"Tables and figures: {result['report']}")
    if as_json:
        print_json(result)


COMMANDS = (study,)
