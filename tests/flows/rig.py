"""Real `meterdx` processes, and ways to see what they did."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil

BIN = Path(sys.executable).parent
# Only a test that is going to fail waits this long.
PATIENCE = 400
FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def until(fact, pause=0.3):
    deadline = time.monotonic() + PATIENCE
    while not (found := fact()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return found


class Command:
    """A program in a process group of its own, as a shell would start it."""

    def __init__(self, folder, *words, env=None, program="meterdx"):
        self._out, self._err = (folder / f"{id(self)}-{time.time_ns()}.{end}" for end in "oe")
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [BIN / program, *map(str, words)],
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def said(self):
        return self._err.read_text("utf-8")

    @property
    def json(self):
        return json.loads(self._out.read_text())

    def says(self, text):
        until(lambda: text in self.said or self.process.poll() is not None, 0.02)
        assert text in self.said, self.said

    def ends_with(self, code):
        assert self.process.wait(PATIENCE) == code, self.said
        assert "Traceback" not in self.said, self.said
        return self

    def signal_all(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def descendants(self, *words):
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if all(word in " ".join(child.cmdline()) for word in words):
                    found.append(child)
        return found

    def trainer(self):
        """The one that `Site.hold` suspends, once it has come that far."""
        return until(self.held)[0]

    def held(self):
        assert self.process.poll() is None, self.said
        with suppress(psutil.NoSuchProcess):
            return [p for p in self.descendants("trainer:") if p.status() == psutil.STATUS_STOPPED]
        return []


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def recorded(workspace, table):
    """The names and states in a workspace's own Prefect database, oldest first."""
    with closing(sqlite3.connect(workspace / "prefect" / "prefect.db")) as database:
        query = f"SELECT name, state_type FROM {table} ORDER BY expected_start_time"
        return database.execute(query).fetchall()


class Api:
    def __init__(self, url, auth=None):
        self.url, self._auth = url, auth

    def __call__(self, path, body=None, method=None):
        method = method or ("GET" if body is None else "POST")
        options = {"json": body, "auth": self._auth, "timeout": 60, "trust_env": False}
        answer = httpx.request(method, self.url + path, **options).raise_for_status()
        return answer.json() if answer.content else None

    def start(self, deployment, **parameters):
        found = self(f"/deployments/name/{deployment}")
        return self(f"/deployments/{found['id']}/create_flow_run", {"parameters": parameters})

    def end_of(self, run):
        def final():
            state = self(f"/flow_runs/{run['id']}")["state"]
            return state["type"] in FINAL and state

        return until(final)

    def runs(self, **wanted):
        return self("/flow_runs/filter", {"flow_runs": wanted, "sort": "EXPECTED_START_TIME_ASC"})

    def of(self, run, kind):
        return self(f"/{kind}/filter", {"flow_runs": {"id": {"any_": [run["id"]]}}})

    def name(self, run):
        return self(f"/flow_runs/{run['id']}")["name"]

    def artifacts(self, run):
        return {each["key"]: each["data"] for each in self.of(run, "artifacts")}

    def tasks(self, run):
        return {task["name"]: task["state_type"] for task in self.of(run, "task_runs")}

    def log(self, run):
        lines = self("/logs/filter", {"logs": {"flow_run_id": {"any_": [run["id"]]}}})
        return "\n".join(line["message"] for line in lines)
