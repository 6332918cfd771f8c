"""Figures from the two papers that the command needs before it loads anything heavy."""

PAPER_ROWS = 20_788
