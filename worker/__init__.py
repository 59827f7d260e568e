"""The worker: one process, whose threads classify, learn, tune, tidy up and run RQ jobs."""
