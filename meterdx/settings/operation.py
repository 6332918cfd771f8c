"""Where and when meterdx runs."""

import zoneinfo
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from meterdx.settings.section import Section


class Operation(Section):
    """How meterdx is run. Nothing here changes what a model learns."""

    inbox: Path | None = None
    keep_runs: int = Field(14, ge=1)
    stale_after_hours: float = Field(50, gt=0)
    quiet_after_days: float = Field(4, gt=0)
    held_after_days: float = Field(7, gt=0)
    # The address of a JSON webhook, or an Apprise URL.
    webhook: str | None = Field(None, pattern=r"^\w+://")


class Serve(Section):
    """Read once, when `serve` starts. An empty cron line turns its schedule off."""

    host: str = Field("127.0.0.1", min_length=1)
    # None is 4200 for a server of its own, and no pages when `serve` joins another.
    port: int | None = Field(None, ge=0, le=65535)
    # What readers type to reach that port, if a proxy or another name stands between.
    public_url: str | None = Field(None, pattern=r"^https?://[^\s()<>]+$")
    auth: str | None = Field(None, pattern="^[!-9;-~]+:[ -~]+$")
    reader_auth: str | None = Field(None, pattern="^[!-9;-~]+:[ -~]+$")
    daily: str = "0 2 * * *"
    weekly: str = "0 4 * * 0"
    timezone: str = "UTC"
    # Sets this workspace's deployments apart on a server that others use too.
    name: str | None = Field(None, pattern=r"^[\w-]+$")

    @model_validator(mode="after")
    def _know_the_time_zone(self) -> Self:
        if self.timezone != "UTC" and self.timezone not in zoneinfo.available_timezones():
            raise ValueError(f"unknown timezone '{self.timezone}'; try 'Asia/Shanghai'")
        return self
