"""Sentences about the audit of exports, the gate and the champion."""

SENTENCES: dict[str, str] = {}
