"""The register of meters in service, and what is worked out from it."""

from pathlib import Path

from meterdx.settings.section import Section


class Fleet(Section):
    register_path: Path | None = None
