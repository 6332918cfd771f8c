"""A real Dask scheduler and two workers, on loopback."""

import json
import socket

import pytest

from tests.flows.rig import is_gone, recorded, until

pytest.importorskip("prefect_dask")


@pytest.fixture
def cluster(site):
    """The setting that names the scheduler, and the workers."""
    address = ["--scheduler-file", site.folder / "scheduler.json"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    site.start("scheduler", "--port", 0, *local, *address, program="dask")
    workers = [
        site.start("worker", "--nthreads", 1, "--no-nanny", *local, *address, program="dask")
        for _ in range(2)
    ]
    for worker in workers:
        worker.says("Registered to")
    site.hold()
    scheduler = json.loads((site.folder / "scheduler.json").read_text())["address"]
    return {"METERDX_TRAINING__DASK_SCHEDULER": scheduler}, workers


def busy(workers):
    """The worker that trains `linear`, and its trainer, which is held."""
    return until(lambda: [(worker, held) for worker in workers for held in worker.held()])[0]


@pytest.mark.long
def test_a_run_survives_the_death_of_a_worker(site, cluster):
    setting, workers = cluster
    train = site.start("train", "export.csv", "--json", env=setting)
    worker, trainer = busy(workers)
    worker.process.kill()
    assert {entry["status"] for entry in train.ends_with(0).json["leaderboard"]} == {"ok"}
    assert is_gone(trainer)
    tasks = recorded(site.workspace, "task_run")
    assert {("train linear", "COMPLETED"), ("refit linear", "COMPLETED")} <= {*tasks}
    assert {state for _, state in tasks} == {"COMPLETED"}


@pytest.mark.soak
def test_a_killed_run_leaves_no_trainer_and_the_workers_serve_the_next(site, cluster):
    setting, workers = cluster
    train = site.start("train", "export.csv", env=setting)
    _, trainer = busy(workers)
    train.process.kill()
    until(lambda: is_gone(trainer))
    again = site.start("train", "--models", "linear,svm", "--json", env=setting).ends_with(0)
    assert {entry["status"] for entry in again.json["leaderboard"]} == {"ok"}
    tasks = {*recorded(site.workspace, "task_run")}
    assert {(name, "COMPLETED") for name in ("resample", "train svm", "train linear")} <= tasks
    assert {state for _, state in tasks} <= {"COMPLETED", "CRASHED", "FAILED"}


@pytest.mark.soak
def test_a_cluster_that_loses_every_worker_ends_the_run(site, cluster):
    setting, workers = cluster
    train = site.start("train", "export.csv", env=setting)
    busy(workers)
    until(lambda: ("train linear", "RUNNING") in recorded(site.workspace, "task_run"))
    for worker in workers:
        worker.process.kill()
    assert "Cannot train on the Dask cluster" in train.ends_with(1).said
    assert "RUNNING" not in {state for _, state in recorded(site.workspace, "task_run")}


@pytest.mark.soak
def test_an_unreachable_scheduler_is_a_clear_error(site):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        train = site.start("train", "export.csv", env={"METERDX_TRAINING__DASK_SCHEDULER": address})
        assert f"Cannot train on the Dask cluster at {address}" in train.ends_with(1).said
