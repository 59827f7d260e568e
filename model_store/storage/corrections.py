"""The texts that feedback has labelled. Such a text gets its newest label, whatever the counts say.

Each example that came from feedback is a member of its generation's sorted set:

    the text's identity (u64) | time (u64) | sequence number (u64) | label

The members sort as bytes, so the last one with an identity is the newest.
"""

import struct
import sys
from collections.abc import Iterable, Iterator, Sequence

from bayesq.model_store.storage.examples import Example, Version, texts_and_fields
from bayesq.model_store.storage.metadata import Generation
from bayesq.model_store.storage.store import Store
from bayesq.model_store.text.recipe import TEXTBOOK_PRESETS

Corrections = dict[int, str]  # a label for each identity
_HEAD = struct.Struct(">QQQ")
_PAGE = 5000


def members(generation: Generation, examples: Iterable[Example]) -> list[bytes]:
    if generation.preset in TEXTBOOK_PRESETS:
        return []
    corrected = [each for each in examples if not each.trained]
    return [
        _HEAD.pack(identity, each.time, each.sequence) + each.label.encode()
        for identity, each in zip(_identities(corrected), corrected, strict=True)
    ]


def update(corrections: Corrections, newest: Iterable[bytes]) -> None:
    """Takes members in their order. An identity alone says that it has none left."""
    for member in newest:
        identity = int.from_bytes(member[:8])
        if label := member[_HEAD.size :]:
            corrections[identity] = sys.intern(label.decode())
        else:
            corrections.pop(identity, None)


def logged(packed: bytes) -> Iterator[bytes]:
    """The members in an entry of the change log."""
    end = 0
    while end < len(packed):
        start, end = end + 2, end + 2 + int.from_bytes(packed[end : end + 2])
        yield packed[start:end]


def read_page(store: Store, generation: Generation, after: bytes) -> list[bytes]:
    key = store.keys.corrections(generation.id)
    return list(store.redis.zrangebylex(key, b"(" + after, "+", 0, _PAGE))


def is_overruled(store: Store, generation: Generation, version: Version) -> bool:
    """Whether the newest correction of the version's text has another label."""
    start = _identities([version])[0].to_bytes(8)
    bounds = b"(" + start + b"\xff", b"(" + start
    newest = store.redis.zrevrangebylex(store.keys.corrections(generation.id), *bounds, 0, 1)
    return any(member[_HEAD.size :].decode() != version.label for member in newest)


def _identities(versions: Sequence[Version]) -> list[int]:
    if not versions:
        return []
    # Imported here so that reading a model does not wait for the compiler.
    from bayesq.model_store.text.identity import identities

    return identities(*texts_and_fields(versions))
