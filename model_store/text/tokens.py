"""The common part of analyzers whose features are the tokens of a library tokenizer."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from importlib.resources import files
from itertools import accumulate, chain

import numpy as np

from bayesq.model_store.text.analyzer import MAX_CHARACTERS, Analyzer, Fields, Located, Span
from bayesq.model_store.text.families import WORD
from bayesq.model_store.text.features import Occurrences, tally
from bayesq.model_store.text.parts import Parts
from bayesq.model_store.text.recipe import Recipe

MAX_TOKENS = 15_000  # bounds what one text can cost Redis to learn


class TokenAnalyzer(Analyzer):
    def __init__(self, recipe: Recipe, *languages: str) -> None:
        folder = files("bayesq.model_store.text") / "data"
        lists = [(folder / f"stop_words.{name}.txt").read_text("utf-8") for name in languages]
        self.stop_words = {*" ".join(lists).split(), *map(str.lower, recipe.stop_words)}

    @abstractmethod
    def tokens(self, text: str) -> list[str]: ...

    @abstractmethod
    def spans(self, text: str, tokens: list[str]) -> list[Span]: ...

    def parts(self, texts: Sequence[str], fields: Sequence[Fields] | None = None) -> Parts:
        """Each text is one body, and fields are not read."""
        bags = tally(self._occurrences(texts), normalise=False)
        return Parts(np.arange(len(texts) + 1), bags, np.zeros(len(texts), np.int64), ["body"])

    def locate(self, text: str, fields: Fields = None) -> Located:
        text = text[:MAX_CHARACTERS]
        spans = self.spans(text, self.tokens(text)[:MAX_TOKENS])
        found = self._occurrences([text])._replace(spans=np.array(spans, np.int64).reshape(-1, 2))
        return Located(self.parts([text]), found, [None], {None: sorted(set(spans))})

    def _occurrences(self, texts: Sequence[str]) -> Occurrences:
        tokens = [self.tokens(text[:MAX_CHARACTERS])[:MAX_TOKENS] for text in texts]
        bounds = np.array([0, *accumulate(map(len, tokens))], np.int64)
        keys = np.fromiter(map(_key, chain.from_iterable(tokens)), np.uint64, bounds[-1])
        return Occurrences(bounds, keys, np.empty((0, 2), np.int64))


@lru_cache(maxsize=1 << 16)
def _key(token: str) -> int:
    return WORD << 60 | int.from_bytes(blake2b(token.encode(), digest_size=8).digest()) >> 4
