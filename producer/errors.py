"""The failures a caller can act on. Their messages hold no user text and no password."""


class BayesqError(Exception):
    """Base of every error that bayesq raises on purpose."""
