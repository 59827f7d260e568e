"""The default analyzer: word and character n-grams, for any script."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bayesq.model_store.recipe import Recipe
from bayesq.model_store.text import ngrams
from bayesq.model_store.text.analyzer import Analyzer, Span
from bayesq.model_store.text.characters import HEAD, LETTER, SPACE, Characters, fold, origins
from bayesq.model_store.text.features import Occurrences

_HAN = "\u3400-\u9fff\U00020000-\U000323af"
_PIECES = re.compile(rf"(?P<han>[{_HAN}]+)|[^\W_{_HAN}]+(?:['’][^\W_{_HAN}]+)*|\S")


class DefaultAnalyzer(Analyzer):
    normalises = True

    def __init__(self, recipe: Recipe) -> None:
        self._stop_words = set(_folded(recipe.stop_words))
        words = _folded([word for word, _ in recipe.dictionary])
        self._dictionary = dict(zip(words, (count for _, count in recipe.dictionary), strict=True))

    def occurrences(self, texts: Sequence[str]) -> Occurrences:
        return ngrams.extract(self._characters(texts))

    def locate(self, text: str) -> tuple[Occurrences, list[Span]]:
        characters = self._characters([text])
        found = ngrams.extract(characters, spans=True)
        place = origins(text)
        words = [
            (place[start], place[end])
            for start, end in self._words(characters.text(0))
            if characters.kinds[start] != SPACE
        ]
        return found._replace(spans=np.array(place)[found.spans]), words

    def _characters(self, texts: Sequence[str]) -> Characters:
        """Blanks out stop words, and makes each dictionary word one token."""
        characters = fold(texts)
        if self._stop_words or self._dictionary:
            for index, offset in enumerate(characters.bounds[:-1].tolist()):
                text, kinds = characters.text(index), characters.kinds[offset:]
                for start, end in self._words(text):
                    if text[start:end] in self._stop_words:
                        kinds[start:end] = SPACE
                    elif text[start:end] in self._dictionary:
                        kinds[start], kinds[start + 1 : end] = HEAD, LETTER
                    elif kinds[start] == LETTER:
                        kinds[start] = HEAD
        return characters

    def _words(self, text: str) -> Iterator[Span]:
        for piece in _PIECES.finditer(text):
            if piece["han"]:
                for _, start, end in self._segmenter.tokenize(piece["han"]):
                    yield piece.start() + start, piece.start() + end
            else:
                yield piece.span()

    @cached_property
    def _segmenter(self) -> Any:
        import rjieba  # loads its dictionary, which most models never need

        if not self._dictionary and not self._stop_words:
            return rjieba
        segmenter = rjieba.Jieba()
        for word in sorted(self._stop_words):
            if not segmenter.has_word(word):
                segmenter.add_word(word, None, None)
        for word, frequency in self._dictionary.items():
            segmenter.add_word(word, frequency, None)
        return segmenter


def _folded(words: Sequence[str]) -> list[str]:
    characters = fold(words)
    return [characters.text(index) for index in range(len(words))]
