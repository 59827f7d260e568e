"""The `classic` analyzer: lower-case English words, as the textbooks take them."""

import re
import string

from nltk.tokenize import NLTKWordTokenizer

from bayesq.model_store.text.analyzer import Span
from bayesq.model_store.text.recipe import Recipe
from bayesq.model_store.text.tokens import TokenAnalyzer

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation + "‘’“”–—…")
_TOO_LONG = 15


class ClassicAnalyzer(TokenAnalyzer):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe, "english")
        self.stop_words = {_strip(word) for word in self.stop_words}
        self._tokenizer = NLTKWordTokenizer()

    def tokens(self, text: str) -> list[str]:
        return [
            token
            for token in self._tokenizer.tokenize(_strip(text))
            if token.isalpha() and len(token) < _TOO_LONG and token not in self.stop_words
        ]

    def spans(self, text: str, tokens: list[str]) -> list[Span]:
        stripped = _strip(text)
        origin = [index for index, char in enumerate(text) for _ in _strip(char)]
        spans, at = [], 0
        # A token is a whole run of letters, or part of one that nltk split ("gonna").
        runs = re.compile(r"\w+")
        for token in tokens:
            while (run := runs.search(stripped, at)) and token not in self.tokens(run[0]):
                at = run.end()
            start = stripped.find(token, run.start()) if run else -1
            at = start + len(token) if run else at
            spans.append((origin[start], origin[at - 1] + 1) if run else (0, 0))
        return spans


def _strip(text: str) -> str:
    return text.lower().translate(_NO_PUNCTUATION)
