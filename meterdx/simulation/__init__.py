"""Simulated fleets, and the demo that trains on one."""
