"""Self-contained HTML pages: the run report and the study report."""
