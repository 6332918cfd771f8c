import os
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest

from meterdx.system import isolation
from meterdx.system.isolation import ProcessError, run_isolated

WORK = """
import os, signal, time
from meterdx.system.isolation import tell_parent

def hang():
    time.sleep(3600)

def suspend():
    tell_parent(progress=str(os.getpid()))
    os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(0.2)
    return {"woke": True}
"""


@pytest.fixture
def log(tmp_path, monkeypatch):
    (tmp_path / "work.py").write_text(WORK)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{Path(__file__).parents[2]}")
    return tmp_path / "log"


def test_a_process_that_uses_no_cpu_is_ended(log, monkeypatch):
    monkeypatch.setattr(isolation, "STALL_SECONDS", 0.3)
    with pytest.raises(ProcessError, match="hung"):
        run_isolated("work:hang", {}, log=log)


def test_a_process_that_was_suspended_for_a_day_is_not_hung(log, monkeypatch):
    class Clock:
        lost = 0

        def monotonic(self):
            return time.monotonic() + self.lost

    def wake_tomorrow(process):
        while process.status() != psutil.STATUS_STOPPED:
            time.sleep(0.01)
        # First it is suspended alone and watched, and then together with its watcher.
        monkeypatch.setattr(isolation, "GAP_SECONDS", 1000)
        clock.lost += 1000
        time.sleep(0.3)
        monkeypatch.setattr(isolation, "GAP_SECONDS", 2)
        process.send_signal(signal.SIGCONT)
        clock.lost += 86_400

    def progress(pid):
        threading.Thread(target=wake_tomorrow, args=(psutil.Process(int(pid)),)).start()

    monkeypatch.setattr(isolation, "time", clock := Clock())
    assert run_isolated("work:suspend", {}, log=log, progress=progress)["woke"]
