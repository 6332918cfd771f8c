"""From raw scores to probabilities, diagnoses and measures of their quality."""
