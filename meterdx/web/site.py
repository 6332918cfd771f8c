"""What all pages share: the workspace, its language, and the champion of the moment."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse

from meterdx.diagnosis.champion import Champion
from meterdx.errors import InputError, MeterdxError
from meterdx.reporting.pages.render import environment
from meterdx.runs.releases import Releases
from meterdx.runs.run import list_runs
from meterdx.settings import DEFAULT_FILE, Settings, load_settings
from meterdx.wording import Notice, notice
from meterdx.workspace import Workspace

# Tickets hold names and addresses, which a shared computer should not keep.
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class RefusalError(Exception):
    def __init__(self, status: int, code: str, **arguments: Any) -> None:
        self.status = status
        self.said: Notice = notice(code, **arguments)


class Following[T]:
    """A value that is loaded again whenever one of some files has changed."""

    def __init__(self, load: Callable[[], T], paths: list[Path]) -> None:
        self._load, self._paths = load, paths
        self._held: tuple[object, T] | None = None
        self._lock = threading.Lock()

    def get(self) -> T:
        with self._lock:
            stamps = [_stamp(path) for path in self._paths]
            if self._held is None or self._held[0] != stamps:
                self._held = stamps, self._load()
            return self._held[1]


def _stamp(path: Path) -> tuple[int, ...] | None:
    with suppress(FileNotFoundError):
        found = path.stat()
        return found.st_ino, found.st_mtime_ns, found.st_size
    return None


class Site:
    def __init__(self, workspace: Workspace, config: Path | None) -> None:
        self.workspace, self.config = workspace, config
        # Every run renews latest/, also one that leaves the champion in place.
        paths = [workspace.releases, workspace.latest, config or DEFAULT_FILE]
        self._champion = Following(self._load_champion, paths)
        self._language = Following(self._load_language, paths)

    @property
    def champion(self) -> Champion:
        return self._champion.get()

    @property
    def language(self) -> str:
        return self._language.get()

    def champion_id(self) -> str:
        if not (found := Releases.load(self.workspace).champion):
            raise RefusalError(503, "web-no-model")
        return found

    def render(self, request: Request, template: str, **values: Any) -> str:
        found = environment(self.language, "meterdx.web").get_template(template)
        return found.render(root=request.scope.get("root_path", ""), **values)

    def page(
        self, request: Request, template: str, status: int = 200, **values: Any
    ) -> HTMLResponse:
        return HTMLResponse(self.render(request, template, **values), status, HEADERS)

    def _load_champion(self) -> Champion:
        self.champion_id()
        try:
            return Champion(self.workspace.root, self.config)
        except InputError as error:  # the settings are at fault, and not the request
            raise RefusalError(503, "as-written", text=str(error)) from None

    def _load_language(self) -> str:
        """Yesterday's report can be read even while the settings or a run are damaged."""
        settings = Settings()
        with suppress(MeterdxError):
            for run in list_runs(self.workspace)[-1:]:
                settings = Settings(language=run.settings.language)
        with suppress(MeterdxError):
            settings = load_settings(self.config, settings)
        return settings.language
