"""What the threads of a worker process share, and what keeps them running."""
