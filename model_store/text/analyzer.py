"""What every preset's analyzer offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from bayesq.model_store.text.features import Bags, Occurrences, tally

MAX_CHARACTERS = 100_000  # the rest of a longer text is not read
Span = tuple[int, int]


class Analyzer(ABC):
    """Turns texts into features. Threads can share one."""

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
