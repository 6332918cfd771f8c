"""The backtest flow."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from filelock import FileLock

from flows.server.supervision import supervised_flow
from meterdx.runs.run import Summary
from meterdx.settings import load_settings
from meterdx.studies.backtest import STEPS, plan
from meterdx.workspace import Workspace
from tasks import backtests
from tasks.dashboard import progress_bar


@supervised_flow
def backtest(
    workspace: Path,
    exports: Sequence[Path] = (),
    start: date | None = None,
    steps: int = STEPS,
    models: str | None = None,
    config: Path | None = None,
) -> Summary:
    """Show what daily retraining would have said. The history and the champion stay as they are.

    Args:
        workspace: The results go in its studies folder.
        exports: Files or folders to replay. Leave empty for the history.
        start: The first day to diagnose. Leave empty for the newest fifth of the faults.
        steps: How many times to retrain.
        models: Names such as "linear,trees". Leave empty for the quick ones.
        config: The settings file.
    """
    planned = plan(
        Workspace.create(workspace), exports, load_settings(config), start, steps, models
    )
    with FileLock(planned.folder / "lock"):
        move = progress_bar("backtest-progress", "Periods replayed", len(planned.periods))
        for period in planned.periods:
            backtests.replay(planned, period)
            move(period.number)
        return backtests.summarise(planned)
