"""Shorthand for running the pipeline in this process, up to one stage or another."""

from contextlib import suppress

from meterdx.runs.results import Evaluation
from meterdx.settings import Settings
from meterdx.stages import pipeline
from meterdx.stages.encode import encode
from meterdx.stages.evaluate import evaluate
from meterdx.stages.open_run import open_run
from meterdx.stages.release import release
from meterdx.workspace import Workspace


def settings_with(models="linear", least=20, **changes):
    base = Settings().changed({"training": {"models": models}, "screening": {"min_records": least}})
    return base.changed(changes)


class StoppedError(Exception):
    pass


class Until(pipeline.Runner):
    def __init__(self, last=None):
        super().__init__()
        self.last = last

    def do(self, stage, *arguments):
        result = stage(*arguments)
        if stage is self.last:
            raise StoppedError
        return result


def taken(root, export, settings, force=False):
    """`export` is a frame, or None to add nothing."""
    workspace, paths = Workspace.create(root), []
    if export is not None:
        paths = [workspace.root / f"export-{len(list(workspace.root.glob('export-*')))}.csv"]
        export.write_csv(paths[0])
    return workspace, pipeline.take_exports(Until(), workspace, settings, paths, force)


def released(root, export, settings, last=None):
    workspace, ingested = taken(root, export, settings)
    run = open_run(workspace, settings, ingested)
    if not run.complete:
        with suppress(StoppedError):
            pipeline.learn(Until(last), run)
            release(run)
    return run


def prepared(root, export, settings):
    return released(root, export, settings, encode)


def evaluated(root, export, settings):
    return released(root, export, settings, evaluate)


def completed(root, export, settings, force=False):
    workspace, ingested = taken(root, export, settings, force)
    return pipeline.retrain(Until(), workspace, settings, ingested, force)[0]


def entry(run, model):
    return run.get(Evaluation).entries[model]
