"""How much of a text a model knows, from nothing to all of it."""

from functools import cache
from importlib.resources import files

import numpy as np

from bayesq.model_store.jit import Array, inlined
from bayesq.model_store.text.families import GRAM, UNIT, WORD
from bayesq.model_store.text.features import family_of
from bayesq.model_store.text.presets import analyzer_for
from bayesq.model_store.text.recipe import Recipe

# A feature has one of the first five levels. A text has the highest of its features' levels, or
# ALL if every one of them is known, a word included.
UNSEEN, LAYOUT, SPELLING, FUNCTION_WORD, CONTENT_WORD, ALL = range(6)


@cache
def function_words() -> Array:
    """The sorted keys, in the default preset, of words such as "the" and "的"."""
    folder = files("bayesq.model_store.text") / "data"
    # Unlike the English stop words, the Chinese ones lack "what", "can", "not" and the like.
    english, chinese, characters = (
        (folder / f"{name}.txt").read_text("utf-8").split()
        for name in ("stop_words.english", "stop_words.chinese", "function_characters")
    )
    # The characters of a longer Chinese word also occur in words that mean something.
    words = english + [word for word in chinese if len(word) == 1] + characters
    return np.unique(analyzer_for(Recipe()).bags(words).keys)


@inlined
def level_of(key: np.uint64, function_keys: Array) -> int:
    """The level of a feature that the model knows."""
    family = family_of(key)
    if family not in (WORD, UNIT):
        return SPELLING if family == GRAM else LAYOUT
    at = np.searchsorted(function_keys, key)
    return FUNCTION_WORD if at < len(function_keys) and function_keys[at] == key else CONTENT_WORD
