"""One thin Prefect task per stage, with what it shows in the dashboard."""
