"""What every preset's analyzer offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from bayesq.model_store.text.features import Bags, Occurrences, tally

MAX_CHARACTERS = 100_000  # the rest of a longer text is not read
Span = tuple[int, int]
Fields = Mapping[str, str] | None  # of one text
Weights = Mapping[str, float]  # by the name of a part


class Analyzer(ABC):
    """Turns texts into features. Threads can share one."""

    normalises = False

    def bags(
        self,
        texts: Sequence[str],
        fields: Sequence[Fields] | None = None,
        weights: Weights | None = None,
    ) -> Bags:
        """Without weights, what learning adds. With weights, even none, what is scored."""
        if max(map(len, texts), default=0) > MAX_CHARACTERS:
            texts = [text[:MAX_CHARACTERS] for text in texts]
        return tally(self.occurrences(texts), normalise=self.normalises)

    @abstractmethod
    def occurrences(self, texts: Sequence[str]) -> Occurrences: ...

    @abstractmethod
    def locate(self, text: str) -> tuple[Occurrences, list[Span]]:
        """One text's occurrences with their spans, and the spans of the words a reader sees."""
