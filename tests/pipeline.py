"""The retraining flow's stages without Prefect or subprocesses, for tests of what they compute."""

from meterdx.fitting import trainer as training
from meterdx.models.registry import BLEND
from meterdx.runs.releases import Releases
from meterdx.runs.run import CANDIDATE, TRIAL
from meterdx.settings import Settings
from meterdx.stages import diagnose, evaluate, finish, ingest, monitor, prepare, resample
from meterdx.stages.encode import encode
from meterdx.stages.release import release
from meterdx.stages.train import model_folder, needs_resampling
from meterdx.workspace import Workspace


def settings_with(models="linear", least=20, **changes):
    base = Settings().changed({"training": {"models": models}, "screening": {"min_records": least}})
    return base.changed(changes)


def prepared(root, export, settings):
    """A run up to its encoded rows. `export` is a frame, or None to add nothing."""
    workspace = Workspace.create(root)
    paths = []
    if export is not None:
        paths = [workspace.root / f"export-{len(list(workspace.root.glob('export-*')))}.csv"]
        export.write_csv(paths[0])
    run = ingest.open_run(workspace, settings, ingest.ingest(workspace, settings, paths))
    for step in (prepare.clean, prepare.screen, prepare.split):
        step(run)
    encode(run, TRIAL)
    return run


def train_here(run, side, name):
    if run.find(f"train-{side}-{name}"):
        return
    if needs_resampling(run, side, name) and not run.find(f"resample-{side}"):
        run.note(f"resample-{side}", resample.work(str(run.folder), side))
    model_folder(run, side, name).mkdir(exist_ok=True)
    summary = training.work(str(run.folder), side, name, threads=1)
    run.note(f"train-{side}-{name}", summary | {"cpu_percent": 0, "peak_rss_mb": 0})


def evaluated(root, export, settings):
    run = prepared(root, export, settings)
    for name in run.manifest["models"]:
        if name != BLEND:
            train_here(run, TRIAL, name)
    incumbent = Releases.load(Workspace.open(root)).card().get("kind")
    evaluate.evaluate(run, failures={}, incumbent=incumbent)
    return run


def released(root, export, settings):
    run = evaluated(root, export, settings)
    encode(run, CANDIDATE)
    for name in evaluate.chosen_entry(run["evaluate"])["members"]:
        train_here(run, CANDIDATE, name)
    release(run, workspace=Workspace.open(root))
    return run


def completed(root, export, settings):
    run, workspace = released(root, export, settings), Workspace.open(root)
    diagnose.diagnose(run, workspace=workspace)
    monitor.monitor(run, workspace=workspace)
    finish.finish(run, workspace, settings.operation.keep_runs)
    return run


def entry(run, model):
    return next(each for each in run["evaluate"]["leaderboard"] if each["model"] == model)
