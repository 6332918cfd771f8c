"""Files, locks and processes that survive a crash."""
