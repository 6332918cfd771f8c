"""Makes a stage a Prefect task."""

from collections.abc import Callable
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

TASKS: dict[Callable[..., Any], Task[..., Any]] = {}


def shows[T](
    stage: Callable[..., T], title: str, **options: Any
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """The task does the stage, and then calls the decorated function to tell the dashboard.

    That function gets the stage's result, and then the stage's own arguments.
    """

    def register(show: Callable[..., None]) -> Callable[..., None]:
        def work(arguments: tuple[Any, ...]) -> T:
            result = stage(*arguments)
            show(result, *arguments)
            return result

        made = task(name=stage.__name__, task_run_name=title, cache_policy=NO_CACHE, **options)
        TASKS[stage] = made(work)
        return show

    return register
