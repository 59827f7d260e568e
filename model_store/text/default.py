"""The default analyzer: word and character n-grams, for any script."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any, Self

import numpy as np

from bayesq.model_store.jit import Array
from bayesq.model_store.text import ngrams
from bayesq.model_store.text.analyzer import Analyzer, Fields, Located, Source, Span
from bayesq.model_store.text.characters import HEAD, LETTER, SPACE, Characters, fold
from bayesq.model_store.text.families import WORD
from bayesq.model_store.text.features import Occurrences, tally
from bayesq.model_store.text.parts import Parts, treatment
from bayesq.model_store.text.passages import Passage
from bayesq.model_store.text.passages.matching import Matcher
from bayesq.model_store.text.reading import Reading, in_source, read
from bayesq.model_store.text.recipe import Recipe
from bayesq.model_store.text.words import PIECES, Phrases, merged


class DefaultAnalyzer(Analyzer):
    def __init__(self, recipe: Recipe) -> None:
        self._stop_words = set(_folded(recipe.stop_words))
        words = _folded([word for word, _ in recipe.dictionary])
        self._dictionary = dict(zip(words, (count for _, count in recipe.dictionary), strict=True))
        self._phrases = Phrases([*self._stop_words, *self._dictionary])
        self._boilerplate: Matcher | None = None

    def ignoring(self, boilerplate: Sequence[Passage]) -> Self:
        if not boilerplate:
            return self
        other = copy(self)
        other._boilerplate = Matcher(boilerplate)
        return other

    def parts(self, texts: Sequence[str], fields: Sequence[Fields] | None = None) -> Parts:
        return self._analyze(read(texts, fields))[0]

    def locate(self, text: str, fields: Fields = None) -> Located:
        reading = read([text], [fields])
        parts, found = self._analyze(reading, spans=True)
        written: list[tuple[Source, str]] = [(None, text)]
        written += [(field.name, field.value) for field in reading.fields]
        bounds = reading.characters.bounds
        owners = bounds.searchsorted(found.spans[:, 0], "right") - 1
        words = {}
        for index, (source, original) in enumerate(written):
            spans = found.spans[owners == index] - bounds[index]
            # An address or a link is one word, made of several pieces.
            whole = spans[found.keys[owners == index] >> np.uint64(60) == WORD]
            seen = np.concatenate([self._seen_words(reading, index), whole])
            spans = in_source(original, np.concatenate([seen, spans]))
            found.spans[owners == index] = spans[len(seen) :]
            words[source] = merged(sorted(spans[: len(seen)].tolist()))
        # Runs are in the order of their sources, and a field is one run.
        layout = reading.layout
        firsts = layout.extents[:, 0] - (len(layout.runs) - len(written))
        is_field = [":" in reading.names[role] for role in parts.roles]
        sources = [
            written[at][0] if own else None for at, own in zip(firsts, is_field, strict=True)
        ]
        return Located(parts, found, sources, words)

    def _analyze(self, reading: Reading, *, spans: bool = False) -> tuple[Parts, Occurrences]:
        characters, layout, names, _ = reading
        if self._boilerplate:
            self._boilerplate.blank(characters, len(layout.bounds) - 1)
        if self._stop_words or self._dictionary:
            self._apply_word_lists(characters)
        found = ngrams.extract(characters, layout, _styles(tuple(names)), spans=spans)
        return Parts(layout.bounds, tally(found, normalise=True), layout.roles, names), found

    def _apply_word_lists(self, characters: Characters) -> None:
        """Blanks out stop words, and makes each dictionary word one token."""
        for index, offset in enumerate(characters.bounds[:-1].tolist()):
            text, kinds = _text(characters, index), characters.kinds[offset:]
            for start, end in self._words(text):
                if text[start:end] in self._stop_words:
                    kinds[start:end] = SPACE
                elif self._dictionary.get(text[start:end], 0) != 0:  # to jieba, 0 removes it
                    kinds[start], kinds[start + 1 : end] = HEAD, LETTER
                    if end < len(text) and kinds[end] >= LETTER:
                        kinds[end] = HEAD

    def _seen_words(self, reading: Reading, index: int) -> Array:
        """Of one text or field, but for what is blanked and the ">" of quotes."""
        characters = reading.characters
        counts = np.zeros(len(characters.kinds), np.bool_)
        for start, end in reading.layout.runs.tolist():
            counts[start:end] = characters.kinds[start:end] != SPACE
        words = np.array([*self._words(_text(characters, index))], np.int64).reshape(-1, 2)
        seen: Array = words[counts[words[:, 0] + characters.bounds[index]]]
        return seen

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


@lru_cache(maxsize=64)
def _styles(names: tuple[str, ...]) -> Array:
    def style(name: str) -> tuple[int, int, bool, int]:
        how, digest = treatment(name), blake2b(name.encode(), digest_size=8).digest()
        return how.tokens, how.paired, how.detailed, how.own_counts * (int.from_bytes(digest) >> 4)

    return np.array(list(map(style, names)), ngrams.STYLE)


def _folded(words: Sequence[str]) -> list[str]:
    characters = fold(words)
    return [_text(characters, index) for index in range(len(words))]


def _text(characters: Characters, index: int) -> str:
    """Word lists match whichever apostrophe was typed."""
    return characters.text(index).replace("’", "'")
