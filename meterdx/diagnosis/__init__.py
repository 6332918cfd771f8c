"""The champion at work: probabilities, reasons, the work list and the track record."""
