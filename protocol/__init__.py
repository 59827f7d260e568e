"""What clients, workers and commands agree on: keys, wire formats, limits, errors and settings."""
