"""The worker: an RQ worker that also serves the inbox, bulk and feedback streams."""
