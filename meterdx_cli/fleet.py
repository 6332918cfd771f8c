"""`rates` and `forecast`."""

COMMANDS = ()
