"""Sentences about exports and their labels."""

SENTENCES: dict[str, str] = {}
