"""The failures a caller can act on. Their messages hold no user text and no password."""


class BayesqError(Exception):
    """Base of every error that bayesq raises on purpose."""


class ConfigError(BayesqError):
    """A setting, an argument or the server cannot be used as it is. Retrying will not help."""


class Unavailable(BayesqError):
    """Redis could not be reached, or lost an answer."""


class NoWorker(Unavailable):
    """Nothing is serving the queues. What was already queued stays queued."""


class Busy(BayesqError):
    """The service took no more requests for the whole timeout; the message names the cause."""


class Timeout(BayesqError, TimeoutError):
    """No answer came in time. What was already queued stays queued."""


class Rejected(BayesqError):
    """A worker refused a request; `code` is the stable name of the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


class ModelError(Rejected):
    """A model cannot do what was asked of it."""


def unknown_model(name: str) -> ModelError:
    return ModelError(
        "unknown_model",
        f"there is no model named {name!r}: create it with `bayesq train` or with feedback",
    )
