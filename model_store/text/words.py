"""Words as a reader sees them, and their places in the text as it was written."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from bayesq.model_store.jit import Array
from bayesq.model_store.text.analyzer import Span
from bayesq.model_store.text.characters import normalize, unfolded

HAN = "\u3400-\u9fff\U00020000-\U000323af"
# Accents and vowel signs belong to their word, but `\w` leaves them out.
_MARKS = "".join(c for c in map(chr, range(0x300, 0xFE00)) if unicodedata.category(c)[0] == "M")
LETTER = rf"(?:[^\W_{HAN}]|[{_MARKS}])"
PIECES = re.compile(rf"(?P<han>[{HAN}]+)|{LETTER}+(?:['’]{LETTER}+)*|\S")
_INSIDE_A_WORD = re.compile(rf"(?<={LETTER}){LETTER}")


class Phrases:
    """Finds the entries of a word list that span several pieces, such as "c++" or "b站"."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._phrases = {entry for entry in entries if entry and not PIECES.fullmatch(entry)}
        lengths = defaultdict[str, set[int]](set)
        for phrase in self._phrases:
            lengths[phrase[0]].add(len(phrase))
        self._lengths = {first: sorted(sizes, reverse=True) for first, sizes in lengths.items()}

    def find(self, text: str) -> Iterator[Span]:
        """From the left, and the longest where several start together."""
        done = 0
        for start, first in enumerate(text if self._phrases else ""):
            for end in (start + length for length in self._lengths.get(first, ())):
                if (
                    done <= start
                    and end <= len(text)
                    and text[start:end] in self._phrases
                    and not _INSIDE_A_WORD.match(text, start)
                    and not _INSIDE_A_WORD.match(text, end)
                ):
                    done = end
                    yield start, end


def as_written(text: str, spans: Array) -> Array:
    """Takes spans of the folded text back to `text`, widened to whole visible characters."""
    length, spans = unfolded(text, spans)
    characters = _visible_characters(text)
    written = np.array([len(each) for each in characters], np.int64)
    normal = np.array([len(normalize(each)) for each in characters], np.int64)
    owners = np.repeat(np.arange(len(written)), normal if normal.sum() == length else written)
    first, last = (owners.take(places, mode="clip") for places in (spans[:, 0], spans[:, 1] - 1))
    ends = written.cumsum()
    return np.stack([ends[first] - written[first], ends[last]], axis=1)


def merged(spans: Iterable[Span]) -> list[Span]:
    """Joins spans that overlap, as the parts of one emoji do."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and start < joined[-1][1]:
            first, last = joined.pop()
            start, end = first, max(end, last)
        joined.append((start, end))
    return joined


def _visible_characters(text: str) -> list[str]:
    """Grapheme clusters, joined where normalising would join them."""
    import regex  # only explaining needs it

    characters: list[str] = []
    for each in regex.findall(r"\X", text):
        before = "" if each.isascii() else "".join(characters[-1:])
        if len(normalize(before + each)) == len(normalize(before)) + len(normalize(each)):
            characters.append(each)
        else:
            characters[-1] += each
    return characters
