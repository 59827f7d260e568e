"""What decides a model's features. Changing any of it means recounting the examples."""

import unicodedata
from functools import cache
from importlib.metadata import version
from typing import Literal, get_args

from msgspec import Struct

Preset = Literal["default", "classic", "vote"]
PRESETS: tuple[Preset, ...] = get_args(Preset)

# These answer by their formulas alone: with no boilerplate, and no memory of corrected texts.
TEXTBOOK_PRESETS = ("classic", "vote")

# Raise a preset's revision with any change to the features that it gives a text.
_REVISIONS: dict[Preset, int] = {"default": 2, "classic": 1, "vote": 1}
_LIBRARIES: dict[Preset, tuple[str, ...]] = {
    "default": ("opencc", "rjieba"),
    "classic": ("nltk",),
    "vote": ("jieba",),
}


class Recipe(Struct, frozen=True):
    preset: Preset = "default"
    stop_words: tuple[str, ...] = ()
    dictionary: tuple[tuple[str, int | None], ...] = ()  # jieba's words and frequencies


@cache
def fingerprint(preset: Preset) -> str:
    """Names this installation's analyzer. Equal fingerprints give equal features."""
    libraries = " ".join(f"{name}/{version(name)}" for name in _LIBRARIES[preset])
    return f"{preset}/{_REVISIONS[preset]} unicode/{unicodedata.unidata_version} {libraries}"


def gives_same_features(recipe: Recipe, first: str, second: str) -> bool:
    """Compares two fingerprints, as far as they matter to the recipe."""
    words = [*recipe.stop_words, *(word for word, _ in recipe.dictionary)]
    # The default analyzer segments Chinese only to match word lists.
    parts = 3 if recipe.preset == "default" and all(map(str.isascii, words)) else None
    return first.split()[:parts] == second.split()[:parts]
