"""Traditional Chinese characters to simplified ones, by OpenCC's tables."""

from collections.abc import Callable
from functools import cache

# Taiwan writes the rare 幺 like this, but nearly always it is the simplified 麼.
_KEPT = "么"


def simplified(char: str) -> str:
    """One character at a time, so that every text folds the same way whatever its script."""
    for convert in _converters():
        char = char if char == _KEPT else convert(char)[0]
    return char


@cache
def _converters() -> list[Callable[[str], str]]:
    from opencc import OpenCC  # many installations never meet Chinese

    return [OpenCC(region).convert for region in ("hk2s", "tw2s")]
