"""Tells whether two texts are the same, by their visible text, folded and apart from spacing."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesq.model_store.jit import Array, compiled
from bayesq.model_store.text.characters import LETTER, SPACE, fold
from bayesq.model_store.text.features import chain
from bayesq.model_store.text.markup import visible

_SEED, _GAP = np.uint64(0x13198A2E03707344), np.uint64(32)


def identities(
    texts: Sequence[str], fields: Sequence[Mapping[str, str] | None] | None
) -> list[int]:
    """A 64-bit hash of each text with its fields."""
    given = [(at, *field) for at, each in enumerate(fields or ()) for field in (each or {}).items()]
    sources = [*texts, *(f"{name} ␟ {value}" for _, name, value in given)]
    hashes = np.empty(len(sources), np.uint64)
    characters = fold(sources, lambda index: visible(sources[index]).text)
    _hash(characters.bounds, characters.codes, characters.kinds, hashes)
    if given:  # a sum, so that their order does not matter
        np.add.at(hashes, [at for at, _, _ in given], hashes[len(texts) :])
    found: list[int] = hashes[: len(texts)].tolist()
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
