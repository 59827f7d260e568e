"""Passages: runs of words that recur in many texts. Only their hashes are ever kept."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

MOST_WORDS, LONGEST_SLOT = 300, 12
MAX_PASSAGES = 500  # of a model
_KEPT_SECONDS = 30 * 86_400  # after a passage was last seen


class Passage(Struct, frozen=True, omit_defaults=True):
    id: Annotated[str, Meta(pattern="^[0-9a-f]{16}$")]  # the hash of its words
    opening: Annotated[int, Meta(ge=0, lt=1 << 16)]  # a short hash of its first words
    words: Annotated[int, Meta(ge=1, le=MOST_WORDS)]
    opens_line: bool = False  # it is too short to be known anywhere else
    slot: Annotated[int, Meta(ge=0, le=LONGEST_SLOT)] = (
        0  # words after it that vary, such as a name
    )
    seen: int = 0  # when it was last seen, in seconds since 1970
    vetoed: bool = False  # a person, or their feedback, has said that it is no boilerplate


def merged(known: list[Passage], seen: list[Passage], vetoes: dict[str, bool]) -> list[Passage]:
    """Vetoed passages stay for good. The others give way to those that were seen later."""
    vetoes = {each.id: each.vetoed for each in known} | vetoes
    by_id = {each.id: replace(each, vetoed=vetoes.get(each.id, False)) for each in known + seen}
    oldest = max((each.seen for each in seen), default=0) - _KEPT_SECONDS
    kept = [each for each in by_id.values() if each.vetoed or each.seen >= oldest]
    return sorted(kept, key=lambda each: (not each.vetoed, -each.seen))[:MAX_PASSAGES]
