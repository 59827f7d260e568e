"""Gives passages their words back, from texts that have them."""

from collections.abc import Sequence

import numpy as np

from bayesq.model_store.text.characters import MARK, may_be_html
from bayesq.model_store.text.markup import visible
from bayesq.model_store.text.passages import Passage
from bayesq.model_store.text.passages.matching import NO_PASSAGE, Matcher
from bayesq.model_store.text.passages.words import words_of
from bayesq.model_store.text.reading import in_source, read


def quote(passages: Sequence[Passage], texts: Sequence[str]) -> dict[str, str]:
    """By id, each passage that the texts have, as it is written there and on one line."""
    matcher, characters = Matcher(passages), read(texts).characters
    words, quoted = words_of(characters, len(texts)), {}
    for owner, first in zip(*np.unique(matcher.match(words), return_index=True), strict=True):
        if owner != NO_PASSAGE:
            passage, index = matcher.passages[owner], words.bounds.searchsorted(first, "right") - 1
            end = words.ends[first + passage.words - 1]
            end += end < characters.bounds[index + 1] and characters.kinds[end] == MARK
            span = np.array([[words.starts[first], end]]) - characters.bounds[index]
            written = texts[index][slice(*in_source(texts[index], span)[0])]
            seen = visible(written).text if may_be_html(written) else written
            quoted[passage.id] = " ".join(seen.split())
    return quoted
