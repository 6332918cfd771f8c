"""A run's folder, its typed results, the releases, and migrations of them."""
