"""Finds rejected feedback and dead letters by id, so that `forget` can take their texts too."""

from collections import defaultdict, deque

from msgspec import Struct

from bayesq.protocol.keys import id_field
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.wire import set_aside
from bayesq.protocol.wire.fields import Fields, as_key, id_for, model_of, values_of


class Purge(Struct):
    """The set-aside entries that go with some forgotten ids."""

    ids: list[str]  # those that have any
    entries: dict[str, list[str]]  # by stream
    last_dead_letter: str  # that was looked at; a later one may have one of the ids too


class SetAsideIndex:
    def __init__(self, namespace: Namespace) -> None:
        self._rejected = _StreamIndex(namespace, namespace.keys.rejected)
        self._dead = _StreamIndex(namespace, namespace.keys.dead)

    def purge(self, model: str, ids: list[str]) -> Purge:
        purge = Purge([], {}, "")
        for index in self._rejected, self._dead:
            index.update()
            for id in ids:
                if found := index.find(id_field(model, id)):
                    purge.ids.append(id)
                    purge.entries.setdefault(index.stream, []).extend(found)
        purge.last_dead_letter = self._dead.last
        return purge


class _StreamIndex:
    def __init__(self, namespace: Namespace, stream: str) -> None:
        self._namespace, self._redis, self.stream = namespace, namespace.redis, stream
        self._by_field = defaultdict[str, list[str]](list)
        self._indexed = deque[tuple[str, tuple[str, ...]]]()  # oldest first, with their fields

    @property
    def last(self) -> str:
        return self._indexed[-1][0] if self._indexed else "0-0"

    def update(self) -> None:
        self._drop_trimmed()
        for entry, values in set_aside.read(self._namespace, self.stream, self.last):
            self._add(entry, values)

    def find(self, field: str) -> list[str]:
        """Those that are still there."""
        known = self._by_field.get(field, ())
        return [entry for entry in known if self._redis.xrange(self.stream, entry, entry)]

    def _add(self, entry: str, values: Fields) -> None:
        ids = filter(None, map(as_key, values_of(values, "id")))
        texts = (text for text in values_of(values, "text") if isinstance(text, str))
        fields = tuple(id_field(model_of(values), id) for id in {*ids, *map(id_for, texts)})
        self._indexed.append((entry, fields))
        for field in fields:
            self._by_field[field].append(entry)

    def _drop_trimmed(self) -> None:
        oldest = self._redis.xrange(self.stream, count=1) if self._indexed else []
        first = oldest[0][0].decode() if oldest else None
        while self._indexed and self._indexed[0][0] != first:
            for field in self._indexed.popleft()[1]:
                del self._by_field[field][0]
                if not self._by_field[field]:
                    del self._by_field[field]
