"""The one error of this package, with the file's name in front of its cause."""

from collections.abc import Iterator
from contextlib import contextmanager

from bayesq.protocol.errors import BayesqError


class FileError(BayesqError):
    """A file cannot be read or written, or is ambiguous."""


def named(path: str, cause: Exception | str) -> FileError:
    name = "standard input" if path == "-" else path
    return FileError(f"{name}: {in_words(cause)}")


def in_words(cause: Exception | str) -> str:
    return getattr(cause, "strerror", None) or str(cause)


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except (FileError, OSError) as error:
        raise named(path, error) from error
