"""What was forgotten, so that training and importing do not bring it back.

An erasure is a salted hash: of the forgotten id, and of the id that each of its texts would get if
it came with none. Erasures belong to a model's name, and so outlast the model.
"""

import secrets
from collections.abc import Iterable, Sequence
from hashlib import blake2b, sha1
from typing import Annotated

from msgspec import Meta, Raw, Struct

from bayesq.model_store.storage.examples import Example, Version
from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.storage.store import Store
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire.fields import id_for
from bayesq.protocol.wire.packing import lua_string, pack

_SALT_BYTES, _HASH_BYTES = 8, 16
MOST_SALTS = 100  # a model has one, and those of the models whose exports it has imported
Mark = Annotated[
    bytes, Meta(min_length=_SALT_BYTES + _HASH_BYTES, max_length=_SALT_BYTES + _HASH_BYTES)
]

ERASURES_LUA = lua(__package__, "erasures", SALT_BYTES=_SALT_BYTES)
_WRITE = Script(ERASURES_LUA, "write_erasures(cmsgpack.unpack(ARGV[1]))")


class ErasureChange(Struct):
    """In the form that `lua/erasures.lua` takes."""

    owner: str
    added: list[Raw]
    removed: list[Raw]


class Erasures:
    """One model's erasures. Call `load` for the examples that other methods will be asked about."""

    def __init__(self, store: Store, model: str) -> None:
        self._store, self._owner = store, sha1(model.encode()).hexdigest()
        self._salts: list[bytes] = sorted(
            store.redis.smembers(store.keys.erasure_salts(self._owner))
        )
        self._stored: set[str] = set()
        self._changed: dict[str, bool] = {}

    def __bool__(self) -> bool:
        return bool(self._salts or self._changed)

    def load(self, examples: Iterable[tuple[str, str]]) -> None:
        """Takes ids with their texts."""
        if self._salts and (ids := [each for id, text in examples for each in (id, id_for(text))]):
            marks = [_mark(salt, id) for id in ids for salt in self._salts]
            found = self._store.redis.smismember(self._store.keys.erasures(self._owner), marks)
            self._stored = {ids[at // len(self._salts)] for at, hit in enumerate(found) if hit}

    def covers(self, id: str, text: str, stored: Example | None) -> bool:
        """Whether the text must stay out. One that the model holds under this id need not."""
        if not self or not (self._has(id) or self._has(id_for(text))):
            return False
        return not stored or all(version.text != text for version in stored.versions())

    def sift(
        self, live: ModelMetadata | None, imported: dict[str, list[Version]]
    ) -> dict[str, list[Version]]:
        """Each example's versions that may come in: none, if its newest may not."""
        self.load((id, each.text) for id, versions in imported.items() for each in versions)
        if not self._stored:
            return imported
        stored = self._store.examples(live.state, list(imported)) if live else {}

        def surviving(id: str, versions: list[Version]) -> list[Version]:
            kept = [each for each in versions if not self.covers(id, each.text, stored.get(id))]
            return kept if kept and kept[-1] is versions[-1] else []

        return {id: surviving(id, versions) for id, versions in imported.items()}

    def add(self, id: str, texts: Iterable[str]) -> None:
        self._changed |= dict.fromkeys([id, *map(id_for, texts)], True)

    def lift(self, id: str, text: str) -> None:
        if self:
            self._changed |= dict.fromkeys([id, id_for(text)], False)

    def change(self) -> ErasureChange | None:
        salt = self._salts[0] if self._salts else secrets.token_bytes(_SALT_BYTES)
        added = [_mark(salt, id) for id, erased in self._changed.items() if erased]
        lifted = [id for id, erased in self._changed.items() if not erased]
        return self._change(added, [_mark(each, id) for id in lifted for each in self._salts])

    def marks(self) -> list[bytes]:
        """All of them, for an export."""
        key = self._store.keys.erasures(self._owner)
        return sorted(set(self._store.redis.sscan_iter(key, count=5000)))

    def merge(self, marks: Sequence[bytes]) -> None:
        for start in range(0, len(marks), 5000):
            self._store.namespace.run(_WRITE, pack(self._change(marks[start : start + 5000], [])))

    def _has(self, id: str) -> bool:
        return self._changed.get(id, id in self._stored)

    def _change(self, added: Sequence[bytes], removed: Sequence[bytes]) -> ErasureChange | None:
        if not added and not removed:
            return None
        return ErasureChange(self._owner, [*map(lua_string, added)], [*map(lua_string, removed)])


def count_salts(marks: Iterable[bytes]) -> int:
    return len({mark[:_SALT_BYTES] for mark in marks})


def _mark(salt: bytes, id: str) -> bytes:
    return salt + blake2b(id.encode(), digest_size=_HASH_BYTES, key=salt).digest()
