"""Sentences about the workspace's health, and notifications."""

SENTENCES: dict[str, str] = {}
