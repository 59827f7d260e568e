"""Models in Redis: their examples, their counts, and each worker's copy of them."""
