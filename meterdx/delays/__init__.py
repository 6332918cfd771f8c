"""How long each fault type takes to be confirmed, and what that says about open faults."""

from meterdx.delays.delays import Delays

__all__ = ["Delays"]
