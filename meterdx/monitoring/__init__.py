"""What the records say about the fleet, and about whether the champion is still right."""
