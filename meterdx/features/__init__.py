"""From records to the numbers that models read."""
