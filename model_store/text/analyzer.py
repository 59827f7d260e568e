"""What every preset's analyzer offers, and the choice between them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache

from bayesq.model_store.recipe import Recipe
from bayesq.model_store.text.features import Bags, Occurrences, tally

MAX_CHARACTERS = 100_000  # the rest of a longer text is not read
Span = tuple[int, int]


class Analyzer(ABC):
    normalises = False

    def bags(self, texts: Sequence[str]) -> Bags:
        if max(map(len, texts), default=0) > MAX_CHARACTERS:
            texts = [text[:MAX_CHARACTERS] for text in texts]
        return tally(self.occurrences(texts), normalise=self.normalises)

    @abstractmethod
    def occurrences(self, texts: Sequence[str]) -> Occurrences: ...

    @abstractmethod
    def locate(self, text: str) -> tuple[Occurrences, list[Span]]:
        """One text's occurrences with their spans, and the spans of the words a reader sees."""


@lru_cache(maxsize=16)
def analyzer_for(recipe: Recipe) -> Analyzer:
    # Imported on demand: nltk and jieba each take seconds and tens of megabytes.
    if recipe.preset == "classic":
        from bayesq.model_store.text.classic import ClassicAnalyzer

        return ClassicAnalyzer(recipe)
    if recipe.preset == "vote":
        from bayesq.model_store.text.vote import VoteAnalyzer

        return VoteAnalyzer(recipe)
    from bayesq.model_store.text.default import DefaultAnalyzer

    return DefaultAnalyzer(recipe)
