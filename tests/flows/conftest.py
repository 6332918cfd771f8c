import json
import os
import shutil
import signal
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import polars as pl
import pytest

from meterdx.simulation.simulator import simulate
from tests.flows.rig import Api, Command

SETTINGS = """
[screening]
min_records = 20
[training]
models = "linear"
[operation]
webhook = "{webhook}"
[serve]
daily = ""
weekly = ""
"""


@contextmanager
def mock_webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if server.status == 200:
                server.messages.append(body)
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.answer.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.status, server.answer = [], 200, ""
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/s3cret"
        server.events = lambda: [message["event"] for message in server.messages]
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


class Site:
    """An operator's folder: settings, a simulated export, and the commands started in it."""

    def __init__(self, folder, webhook, database=None):
        self.folder, self.webhook, self.workspace = folder, webhook, folder / "artifacts"
        self.inbox = self.workspace / "inbox"
        self.inbox.mkdir(parents=True)
        if database:
            shutil.copytree(database, self.workspace / "prefect")
        self._commands = []
        (folder / "meterdx.toml").write_text(SETTINGS.format(webhook=webhook.url))
        named = pl.col("fault_type").replace("battery", "<b>x</b> | *y*")
        simulate(2000).export.with_columns(named).write_csv(folder / "export.csv")

    def start(self, *words, env=None, **options):
        environment = {**os.environ, **(env or {}), "HOLD": str(self.folder / "hold")}
        paths = [str(Path(__file__).with_name("holding")), os.environ.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        self._commands.append(Command(self.folder, *words, env=environment, **options))
        return self._commands[-1]

    def hold(self, job="trial/linear", how="suspend"):
        (self.folder / "hold").write_text(f"{job} {how}")

    def serve(self, *words, port=0, env=None, auth=None):
        serve = self.start(
            "serve", *(["--port", port] * (port is not None)), "--json", *words, env=env
        )
        serve.says("Stop with Ctrl-C")
        serve.url = serve.said.partition("Dashboard: ")[2].split()[0]
        serve.pages = serve.said.partition("Readers: ")[2].split()[0]
        serve.api = Api(f"{serve.url}/api", auth)
        return serve

    def close(self):
        for command in self._commands:
            command.signal_all(signal.SIGKILL)
            command.process.wait()


@contextmanager
def site_in(folder, database=None):
    with mock_webhook() as webhook:
        site = Site(folder, webhook, database)
        try:
            yield site
        finally:
            site.close()


@pytest.fixture
def webhook():
    with mock_webhook() as server:
        yield server


@pytest.fixture
def dead_end():
    """The address of a port that is ours and refuses every connection."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


@pytest.fixture
def new_site(tmp_path):
    """One without a Prefect database."""
    with site_in(tmp_path) as made:
        yield made


@pytest.fixture
def site(tmp_path, prefect_database):
    with site_in(tmp_path, prefect_database) as made:
        yield made


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory, prefect_database):
    with site_in(tmp_path_factory.mktemp("site"), prefect_database) as made:
        yield made
