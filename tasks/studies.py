"""The steps of a study, around its training tasks."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from meterdx.runs.run import Summary
from meterdx.studies import results, trials
from meterdx.studies.trials import Study, Trial
from tasks.dashboard import say, show


@task(cache_policy=NO_CACHE, task_run_name="prepare the trials")
def prepare(study: Study) -> None:
    say(f"Study {study.name}: {len(study.trials)} trials of {', '.join(study.models)}")
    for trial in study.trials:
        trials.set_up(study, trial)


@task(cache_policy=NO_CACHE, task_run_name="tables and figures")
def summarise(study: Study, failures: list[tuple[Trial, dict[str, str]]]) -> Summary:
    entries = [entry for trial, failed in failures for entry in trials.score(trial, failed)]
    summary = results.write_results(study, entries)
    header, rows = results.table(summary["summary"])
    title, page = f"Study: {study.name}", {"Open the report": f"studies/{study.folder.name}/"}
    show(f"study-{study.name}", title, study.splits, pages=page, header=header, rows=rows)
    return summary
