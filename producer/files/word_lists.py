"""Stop-word files and jieba user dictionaries."""

import re
from pathlib import Path

from bayesq.producer.files.decoding import TextFile
from bayesq.producer.files.failures import FileError, naming

MAX_WORDS = 500_000
_ENTRY = re.compile(r"(.+?)(?:\s+([0-9]{1,9}))?(?:\s+[a-z]{1,4})?")  # word, frequency, tag


def read_stop_words(path: str, encoding: str | None = None) -> list[str]:
    """Words separated by line breaks or spaces."""
    return sorted({word for line in _lines(path, encoding) for word in line.split()})


def read_dictionary(path: str, encoding: str | None = None) -> list[tuple[str, int | None]]:
    """jieba's format: a word on each line, then perhaps a frequency and a part of speech."""
    entries = filter(None, map(_ENTRY.fullmatch, _lines(path, encoding)))
    return list({entry[1]: int(entry[2]) if entry[2] else None for entry in entries}.items())


def _lines(path: str, encoding: str | None) -> list[str]:
    lines: list[str] = []
    with naming(path), Path(path).open("rb") as file:
        for line in filter(None, map(str.strip, TextFile(file, encoding).lines())):
            if len(lines) == MAX_WORDS:
                raise FileError(f"it has more than {MAX_WORDS:,} lines")
            lines.append(line)
    return lines
