"""Sentences about the register, rates and forecasts."""

SENTENCES: dict[str, str] = {}
