"""The RQ side: the worker class, and the job class that runs only our functions."""
