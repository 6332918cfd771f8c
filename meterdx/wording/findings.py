"""Sentences about defects, drift and leaks."""

SENTENCES: dict[str, str] = {}
