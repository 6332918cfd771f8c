"""Sentences about how a model learned."""

SENTENCES: dict[str, str] = {}
