"""What scoring knows of labels, beside their counts."""

from typing import Literal

from msgspec import Struct

Prior = Literal["documents", "words"]  # what a label's size is measured in


class Label(Struct, array_like=True, gc=False):
    """A label's totals. Its index in the model's list is free again at zero examples."""

    name: str
    examples: int = 0
    mass: int = 0  # the sum of its counts
