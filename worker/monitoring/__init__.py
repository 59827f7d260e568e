"""What the service tells about itself: counters, health, and Prometheus metrics."""
