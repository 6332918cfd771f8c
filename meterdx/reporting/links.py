"""Where the readers' pages are. `serve` tells its runs and the workspace's commands by variable."""

import os
from urllib.parse import quote

MOUNT = "/meterdx"
# Their whole address, for notifications.
FROM_AFAR = "SERVED_METERDX_PAGES"
# Their address as seen from the dashboard. On the same port it is relative, so it survives tunnels.
FROM_DASHBOARD = "SERVED_METERDX_PAGES_FROM_DASHBOARD"


def link(page: str = "", seen: str = FROM_AFAR) -> str | None:
    """None if nothing serves the pages."""
    base = os.environ.get(seen)
    return f"{base}{quote(page)}" if base else None
