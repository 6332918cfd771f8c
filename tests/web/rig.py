import socket
from contextlib import contextmanager

import polars as pl

from flows.server.thread import server_thread
from tests import pipeline
from tests.fleet import easy_export, opened

SETTINGS = pipeline.settings_with(columns={"keep": ["address"]}, actions={"battery": "Bring one"})
MARKUP = "<img src=x onerror=alert(1)>"


def tickets(rows, first=0, confirmed=False):
    """As text. Ticket T401 has markup for an address."""
    export = easy_export(rows, seed=first, first=first)
    number = (pl.int_range(pl.len()) + first + 1).cast(pl.String)
    return (
        (export if confirmed else opened(export))
        .cast(pl.String)
        .with_columns(
            ticket_number="T" + number,
            address=pl.when(number == "401")
            .then(pl.lit(MARKUP))
            .otherwise(number + " 号 Mill Lane"),
        )
    )


@contextmanager
def served(app):
    with socket.create_server(("127.0.0.1", 0)) as listener, server_thread(app, listener):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
