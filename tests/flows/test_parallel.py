from concurrent.futures import ThreadPoolExecutor
from threading import Event

from flows import parallel
from meterdx.fitting.jobs import Job
from meterdx.runs.run import CANDIDATE, TRIAL, Run


def test_a_refit_follows_its_trial_and_keeps_no_core_waiting(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "progress_bar", lambda *_: lambda _: None)
    run, ended, quick_one_ended = Run(tmp_path), [], Event()
    jobs = [Job(run, name, fit) for name in ("trees", "linear") for fit in (TRIAL, CANDIDATE)]

    def work(job):
        if job == jobs[0]:
            quick_one_ended.wait(30)
        ended.append(job)
        if job == jobs[3]:
            quick_one_ended.set()

    with ThreadPoolExecutor(2) as pool:
        parallel._in_turn(jobs, lambda job: pool.submit(work, job), 2, lambda: None)
    assert ended == [*jobs[2:], *jobs[:2]]
