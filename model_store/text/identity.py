"""Tells whether two texts are the same, once they are folded and their spacing is ignored."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesq.model_store.jit import Array, compiled
from bayesq.model_store.text.characters import LETTER, SPACE, fold
from bayesq.model_store.text.features import chain

_SEED, _GAP = np.uint64(0x13198A2E03707344), np.uint64(32)


def identities(
    texts: Sequence[str], fields: Sequence[Mapping[str, str] | None] | None
) -> list[int]:
    """A 64-bit hash of each text with its fields."""
    if fields:
        texts = [
            " ␞ ".join([text, *(f"{name} ␟ {value}" for name, value in sorted(given.items()))])
            if given
            else text
            for text, given in zip(texts, fields, strict=True)
        ]
    hashes = np.empty(len(texts), np.uint64)
    characters = fold(texts)
    _hash(characters.bounds, characters.codes, characters.kinds, hashes)
    found: list[int] = hashes.tolist()
    return found


@compiled
def _hash(bounds: Array, codes: Array, kinds: Array, hashes: Array) -> None:
    for text in range(len(hashes)):
        digest, last, is_apart = _SEED, SPACE, False
        for at in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):
            if kinds[at] == SPACE:
                is_apart = True
                continue
            if is_apart and last >= LETTER and kinds[at] >= LETTER:  # only there it means something
                digest = chain(digest, _GAP)
            digest, last, is_apart = chain(digest, np.uint64(codes[at])), kinds[at], False
        hashes[text] = digest
