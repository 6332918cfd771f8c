"""Hosting or joining a Prefect server."""
