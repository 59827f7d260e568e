"""What scoring knows of labels, beside their counts."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Prior = Literal["documents", "words"]  # what a label's size is measured in


class Label(Struct, array_like=True, gc=False):
    """A label's totals. Its index in the model's list is free again at zero examples."""

    name: str
    examples: int = 0
    mass: int = 0  # the sum of its counts


class Floor(Struct, array_like=True, frozen=True):
    """The least that a text must show to be familiar to a label."""

    lead: Annotated[float, Meta(ge=0)]
    function_words: bool = False  # whether those alone will do, as in "who are you?"
