"""The `vote` analyzer: every dictionary word that jieba's full mode finds."""

import re
import warnings
from functools import cache

from bayesq.model_store.recipe import Recipe
from bayesq.model_store.text.analyzer import Span
from bayesq.model_store.text.tokens import TokenAnalyzer

with warnings.catch_warnings(action="ignore"):  # jieba's old escapes and pkg_resources
    import jieba


class VoteAnalyzer(TokenAnalyzer):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, "chinese", "english")
        # Filled by hand, since `initialize` would unmarshal a cache from the shared temp folder.
        self._tokenizer = jieba.Tokenizer()
        frequencies, self._tokenizer.total = _dictionary()
        self._tokenizer.FREQ = dict(frequencies) if recipe.dictionary else frequencies
        self._tokenizer.initialized = True
        for word, frequency in recipe.dictionary:
            self._tokenizer.add_word(word, frequency)

    def tokens(self, text: str) -> list[str]:
        words = (word.strip().lower() for word in self._tokenizer.cut(text, cut_all=True))
        return [w for w in words if w not in self.stop_words and any(map(str.isalnum, w))]

    def spans(self, text: str, tokens: list[str]) -> list[Span]:
        # Words overlap in full mode, but they come in the order of their starts.
        spans: list[Span] = []
        start = end = 0
        for token in tokens:
            pattern = re.compile(re.escape(token), re.IGNORECASE)
            found = pattern.search(text, start)
            if found and found.start() == start and found.end() <= end:
                found = pattern.search(text, start + 1)
            if found:
                start, end = found.span()
            spans.append(found.span() if found else (0, 0))
        return spans


@cache
def _dictionary() -> tuple[dict[str, int], int]:
    tokenizer = jieba.Tokenizer()
    frequencies, total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    return frequencies, total
