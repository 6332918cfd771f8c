"""The register of meters in service, and what is worked out from it."""

from datetime import date
from pathlib import Path

from pydantic import Field

from meterdx.settings.section import Section


class Fleet(Section):
    # Where each new edition of the register arrives.
    register_path: Path | None = None
    warranty_years: float | None = Field(None, gt=0, le=100)
    # The day from which every fault was recorded. By default, the faults themselves show it.
    records_start: date | None = None
    forecast_months: int = Field(12, ge=1, le=24)
