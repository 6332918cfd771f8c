"""Prefect's settings. They are read when Prefect is imported, so this module must not import it."""

import ipaddress
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from meterdx.workspace import Workspace

URL = "PREFECT_API_URL"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
# As they were when `serve` started, for a run that cannot read the settings.
SERVED_WEBHOOK, SERVED_LANGUAGE = "SERVED_METERDX_WEBHOOK", "SERVED_METERDX_LANGUAGE"

# Nothing leaves the machine.
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}

# What a user's own variables may change.
DEFAULTS = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_HANDLERS_DEBUG_LEVEL": "CRITICAL",
    # Waits of 2, 4, 8 and 16 s: long enough for a server to restart.
    "PREFECT_CLIENT_MAX_RETRIES": "4",
    "PREFECT_RUNNER_POLL_FREQUENCY": "2",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    "PREFECT_SERVER_LOGGING_LEVEL": "WARNING",
}

# The user's variables that meterdx's own server heeds. Any other may have been left there for
# another installation, and name its database, its Redis or its folders.
HEEDED = (
    *DEFAULTS,
    "PREFECT_LOGGING_",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_",
    "PREFECT_SERVER_DATABASE_SQLALCHEMY_POOL_",
)

OWN_SERVER = {
    # flows.server.database migrates, and only when it has to.
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    # This would import every installed Prefect integration, Dask among them.
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    # Relative, so that the dashboard works under whichever name the browser knows the server by.
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "",
    # A server that stops stores the batch in hand, and drops what queues behind it. Written one at
    # a time, as by default, 7 of 100 quick tasks were kept on a busy machine; in batches, all.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "1000",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    # Kept in memory, the slot of a run that was killed with its server would never be freed.
    "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": (
        "prefect.server.concurrency.lease_storage.filesystem"
    ),
}

UNWATCHED_SERVICES = (
    "SCHEDULER", "LATE_RUNS", "FOREMAN", "TRIGGERS", "REPOSSESSOR", "PAUSE_EXPIRATIONS",
    "CANCELLATION_CLEANUP", "CLEANUP_RECONCILER",
)  # fmt: skip
# A server that lasts for one command only keeps records: nobody watches it, and it starts no run.
TEMPORARY_SERVER = {
    **{f"PREFECT_SERVER_SERVICES_{name}_ENABLED": "false" for name in UNWATCHED_SERVICES},
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false",
    "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
    "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
}


def prefect_home(workspace: Workspace) -> Path:
    return workspace.root / "prefect"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def origin(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def unheeded() -> dict[str, None]:
    """Prefect reads its variables in any letter case."""
    theirs = (name for name in os.environ if name.upper().startswith("PREFECT_"))
    return {name: None for name in theirs if not name.upper().startswith(HEEDED)}


def keep_private() -> None:
    os.environ.update(PRIVATE)


def client_variables(workspace: Workspace, *unproxied: str) -> dict[str, str]:
    """With a home of its own, Prefect finds none of the user's profiles."""
    home = prefect_home(workspace)
    direct = [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), *LOOPBACK, *unproxied]
    no_proxy = "*" if direct[0] == "*" else ",".join(filter(None, direct))
    return {
        **{name: os.environ.get(name, value) for name, value in DEFAULTS.items()},
        **PRIVATE,
        "PREFECT_HOME": str(home),
        "PREFECT_PROFILES_PATH": str(home / "profiles.toml"),
        "PREFECT_PROFILE": "ephemeral",
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
        "NO_PROXY": no_proxy,
        "no_proxy": no_proxy,
    }


@contextmanager
def variables(changes: Mapping[str, str | None]) -> Iterator[None]:
    """None unsets a variable."""
    before = {name: os.environ.get(name) for name in changes}
    _set(changes)
    try:
        yield
    finally:
        _set(before)


def _set(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
