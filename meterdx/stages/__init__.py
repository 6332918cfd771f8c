"""The stages of a run. Each reads and writes files in the run's folder and returns a summary."""
