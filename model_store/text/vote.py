"""The `vote` analyzer: every dictionary word that jieba's full mode finds."""

import re
import warnings
from collections.abc import Iterator
from functools import cache

from bayesq.model_store.text.analyzer import Span
from bayesq.model_store.text.characters import normalize
from bayesq.model_store.text.recipe import Recipe
from bayesq.model_store.text.tokens import TokenAnalyzer
from bayesq.model_store.text.words import HAN, LETTER

with warnings.catch_warnings(action="ignore"):  # jieba's old escapes and pkg_resources
    import jieba

_RUNS = re.compile(rf"(?:[{HAN}]|{LETTER}|(?<=[A-Za-z])(?:['’](?=[A-Za-z])|[+#]+(?![A-Za-z])))+")
_HAS_HAN = re.compile(f"[{HAN}]")


class VoteAnalyzer(TokenAnalyzer):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, "chinese", "english")
        self.stop_words = set(map(_token, self.stop_words))
        # Filled by hand, since `initialize` would unmarshal a cache from the shared temp folder.
        self._tokenizer = jieba.Tokenizer()
        frequencies, self._tokenizer.total = _dictionary()
        # A stop word that jieba does not know would get through as its characters.
        unknown = [
            (w, 1) for w in recipe.stop_words if _HAS_HAN.search(w) and not frequencies.get(w)
        ]
        added = [*unknown, *recipe.dictionary]
        self._tokenizer.FREQ = dict(frequencies) if added else frequencies
        self._tokenizer.initialized = True
        for word, frequency in added:
            for spelling in word, word.lower(), word.upper():
                self._tokenizer.add_word(spelling, 1 if frequency is None else frequency)

    def tokens(self, text: str) -> list[str]:
        return [token for token, _ in self._located(text)]

    def spans(self, text: str, tokens: list[str]) -> list[Span]:
        return [span for _, span in self._located(text)][: len(tokens)]

    def _located(self, text: str) -> Iterator[tuple[str, Span]]:
        for run in _RUNS.finditer(text):
            for word, start, end in self._words(run[0]):
                token = _token(word)
                if token not in self.stop_words and any(map(str.isalnum, token)):
                    yield token, (run.start() + start, run.start() + end)

    def _words(self, run: str) -> Iterator[tuple[str, int, int]]:
        if not _HAS_HAN.search(run):  # jieba would cut it at each accent
            yield run, 0, len(run)
            return
        start = end = 0
        for word in filter(None, self._tokenizer.cut(run, cut_all=True)):
            # Words overlap in full mode. They come by their starts, and then by their lengths.
            start = run.find(word, start + (start + len(word) <= end))
            start = start if start >= 0 else max(run.find(word), 0)
            end = start + len(word)
            yield word, start, end


def _token(word: str) -> str:
    return normalize(word).lower().replace("’", "'")


@cache
def _dictionary() -> tuple[dict[str, int], int]:
    tokenizer = jieba.Tokenizer()
    frequencies, total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    return frequencies, total
