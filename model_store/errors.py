"""Failures of a model operation. Their messages hold no example's text."""


class ModelError(Exception):
    """A model cannot do what was asked; `code` is the stable name of the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def unknown_model(name: str) -> ModelError:
    return ModelError(
        "unknown_model",
        f"there is no model named {name!r}: create it with `bayesq train` or with feedback",
    )
