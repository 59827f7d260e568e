"""The default analyzer: word and character n-grams, for any script."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bayesq.model_store.text import ngrams
from bayesq.model_store.text.analyzer import Analyzer, Span
from bayesq.model_store.text.characters import HEAD, LETTER, SPACE, Characters, fold
from bayesq.model_store.text.features import Occurrences
from bayesq.model_store.text.recipe import Recipe
from bayesq.model_store.text.words import PIECES, Phrases, as_written, merged


class DefaultAnalyzer(Analyzer):
    normalises = True

    def __init__(self, recipe: Recipe) -> None:
        self._stop_words = set(_folded(recipe.stop_words))
        words = _folded([word for word, _ in recipe.dictionary])
        self._dictionary = dict(zip(words, (count for _, count in recipe.dictionary), strict=True))
        self._phrases = Phrases([*self._stop_words, *self._dictionary])

    def occurrences(self, texts: Sequence[str]) -> Occurrences:
        return ngrams.extract(self._characters(texts))

    def locate(self, text: str) -> tuple[Occurrences, list[Span]]:
        characters = self._characters([text])
        found = ngrams.extract(characters, spans=True)
        words = [s for s in self._words(_text(characters, 0)) if characters.kinds[s[0]] != SPACE]
        spans = np.concatenate([np.array(words, np.int64).reshape(-1, 2), found.spans])
        spans = as_written(text, len(characters.codes), spans)
        return found._replace(spans=spans[len(words) :]), merged(spans[: len(words)].tolist())

    def _characters(self, texts: Sequence[str]) -> Characters:
        """Blanks out stop words, and makes each dictionary word one token."""
        characters = fold(texts)
        if self._stop_words or self._dictionary:
            for index, offset in enumerate(characters.bounds[:-1].tolist()):
                text, kinds = _text(characters, index), characters.kinds[offset:]
                for start, end in self._words(text):
                    if text[start:end] in self._stop_words:
                        kinds[start:end] = SPACE
                    elif self._dictionary.get(text[start:end], 0) != 0:  # to jieba, 0 removes it
                        kinds[start], kinds[start + 1 : end] = HEAD, LETTER
                        if end < len(text) and kinds[end] == LETTER:
                            kinds[end] = HEAD
        return characters

    def _words(self, text: str) -> Iterator[Span]:
        done = 0
        for start, end in self._phrases.find(text):
            yield from self._single_words(text, done, start)
            yield start, end
            done = end
        yield from self._single_words(text, done, len(text))

    def _single_words(self, text: str, first: int, stop: int) -> Iterator[Span]:
        for piece in PIECES.finditer(text, first, stop):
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
            if word and not segmenter.has_word(word):
                segmenter.add_word(word, None, None)
        for word, frequency in self._dictionary.items():
            if word:
                segmenter.add_word(word, frequency, None)
        return segmenter


def _folded(words: Sequence[str]) -> list[str]:
    characters = fold(words)
    return [_text(characters, index) for index in range(len(words))]


def _text(characters: Characters, index: int) -> str:
    """Word lists match whichever apostrophe was typed."""
    return characters.text(index).replace("’", "'")
