"""The errors of this package, with the file's name in front of their cause."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from bayesq.files.shapes import ReadOptions
from bayesq.protocol.errors import BayesqError


class FileError(BayesqError):
    """A file cannot be read or written."""


class Choice(NamedTuple):
    value: str | bool
    meaning: str = ""  # what it does, or a few of the values that it selects


class Question(FileError):
    """A file has several readings. Each choice is a value for a `setting` of `ReadOptions`."""

    def __init__(self, message: str, setting: str, choices: Iterable[Choice]) -> None:
        super().__init__(message)
        self.setting = setting
        self.choices = list(choices)

    @property
    def option(self) -> str:
        return option_for(self.setting)

    def answered(self, options: ReadOptions, value: str | bool) -> ReadOptions:
        """The options to open the file with again. Another question may follow."""
        repeatable = isinstance(getattr(options, self.setting), tuple)
        change: dict[str, Any] = {self.setting: (value,) if repeatable else value}
        return replace(options, **change)


def option_for(setting: str) -> str:
    return "--" + setting.replace("_", "-").replace("columns", "column")


def named(path: str, cause: Exception | str) -> FileError:
    message = f"{'standard input' if path == '-' else path}: {in_words(cause)}"
    if isinstance(cause, Question):
        return Question(message, cause.setting, cause.choices)
    return FileError(message)


def in_words(cause: Exception | str) -> str:
    return getattr(cause, "strerror", None) or str(cause)


def listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(repr(name[:60]) for name in names[:most]) + ", …" * (len(names) > most)


@contextmanager
def naming(path: str) -> Iterator[None]:
    try:
        yield
    except (FileError, OSError) as error:
        raise named(path, error) from error
