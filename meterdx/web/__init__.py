"""The readers' pages and the diagnosis endpoint. Whoever mounts them guards them."""

from meterdx.web.app import create_app

__all__ = ["create_app"]
