"""What runs inside a trainer's process."""
