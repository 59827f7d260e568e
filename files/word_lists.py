"""Stop-word files and jieba user dictionaries."""

import re
from pathlib import Path

from bayesq.files.decoding import TextFile
from bayesq.files.failures import FileError, naming

MAX_WORDS = 500_000
_SEPARATORS = re.compile(r"[\s,;，；、]+")
_COMMENT = re.compile(r"#+\s+\S")  # alone, the sign is a stop word like any other
# A word, then a frequency and any tag, or a tag alone. After English only a noun's tag is one,
# since "credit card" is a phrase.
_ENTRY = re.compile(
    r"(?P<word>.+?)"
    r"(?: (?P<frequency>[0-9]{1,9})(?: [A-Za-z]+)?|(?<![\x00-\u024f]) [a-z]{1,4}| n[rstz]?| eng)?"
)


def read_stop_words(path: str, encoding: str | None = None) -> list[str]:
    """Words separated by line breaks, spaces or commas. A line of one mark stops that mark."""
    lines = _lines(path, encoding)
    return sorted({w for line in lines for w in [*filter(None, _SEPARATORS.split(line))] or [line]})


def read_dictionary(path: str, encoding: str | None = None) -> list[tuple[str, int | None]]:
    """jieba's format: a word on each line, then perhaps a frequency and a part of speech."""
    lines = (_SEPARATORS.sub(" ", line).strip() for line in _lines(path, encoding))
    entries = filter(None, map(_ENTRY.fullmatch, lines))
    words = {
        each["word"]: int(each["frequency"]) if each["frequency"] else None for each in entries
    }
    return list(words.items())


def _lines(path: str, encoding: str | None) -> list[str]:
    lines: list[str] = []
    with naming(path), Path(path).open("rb") as file:
        for line in filter(None, map(str.strip, TextFile(file, encoding).lines())):
            if len(lines) == MAX_WORDS:
                raise FileError(f"it has more than {MAX_WORDS:,} lines")
            if not _COMMENT.match(line):
                lines.append(line)
        if not lines:
            raise FileError('it has no words; to clear the list, give "" as the file')
    return lines
