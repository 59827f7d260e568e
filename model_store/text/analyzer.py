"""What every preset's analyzer offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

from bayesq.model_store.text.features import Bags, Occurrences
from bayesq.model_store.text.fields import Fields as Fields
from bayesq.model_store.text.parts import Parts
from bayesq.model_store.text.parts import Weights as Weights
from bayesq.model_store.text.passages import Passage

MAX_CHARACTERS = 100_000  # the rest of a longer text is not read
Span = tuple[int, int]
Source = str | None  # the name of a field, or None for the text


class Located(NamedTuple):
    """One text's parts and where they come from. A span counts within its source, as written."""

    parts: Parts
    found: Occurrences  # of each part
    sources: list[Source]  # of each part
    words: dict[Source, list[Span]]  # that a reader sees


class Analyzer(ABC):
    """Turns texts into features. Threads can share one."""

    def bags(
        self,
        texts: Sequence[str],
        fields: Sequence[Fields] | None = None,
        weights: Weights | None = None,
    ) -> Bags:
        """Without weights, what learning adds. With weights, even empty ones, what is scored."""
        parts = self.parts(texts, fields)
        return parts.learned() if weights is None else parts.weighted(weights, in_place=True)

    def ignoring(self, boilerplate: Sequence[Passage]) -> Self:
        """An analyzer for scoring, which skips these passages if the preset does that."""
        return self

    @abstractmethod
    def parts(self, texts: Sequence[str], fields: Sequence[Fields] | None = None) -> Parts: ...

    @abstractmethod
    def locate(self, text: str, fields: Fields = None) -> Located: ...
