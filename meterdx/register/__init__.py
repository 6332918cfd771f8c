"""The register of meters in service: reading it, keeping its editions, and looking meters up."""

from meterdx.register.store import Edition, StoredRegister

__all__ = ["Edition", "StoredRegister"]
