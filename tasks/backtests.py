"""The steps of a backtest."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from meterdx.reporting.pages import backtest_page
from meterdx.runs.run import Summary
from meterdx.stages.pipeline import Runner
from meterdx.studies import backtest, backtest_results
from meterdx.studies.backtest import Backtest, Period
from meterdx.system.machine import usable_cores
from tasks.dashboard import say, show


@task(cache_policy=NO_CACHE, task_run_name="period from {period.first}")
def replay(planned: Backtest, period: Period) -> None:
    # A process for each model would take longer to start than the model takes to learn.
    backtest.replay(planned, period, Runner(planned.settings.training.cores or usable_cores()))
    done = "{first} to {last}: {accuracy:.0%} of {rows:,} faults diagnosed right"
    scores = backtest_results.of_period(planned, period)
    say(f"Period {period.number} of {len(planned.periods)}, {done.format(**scores)}")


@task(cache_policy=NO_CACHE, task_run_name="scores and page")
def summarise(planned: Backtest) -> Summary:
    summary = backtest_results.summarise(planned)
    header, rows = backtest_page.table(summary)
    page = {"Open the report": f"studies/{planned.folder.name}/"}
    show("backtest", "Backtest", header=header, rows=rows, pages=page)
    return summary
