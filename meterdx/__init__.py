"""Fault diagnosis for smart meters."""
