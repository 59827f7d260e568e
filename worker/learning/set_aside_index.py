"""Finds rejected feedback and dead letters by id, so that `forget` can take their texts too."""

from collections import defaultdict, deque

from bayesq.protocol.keys import id_field
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.wire import set_aside
from bayesq.protocol.wire.fields import Fields, as_key, id_for, model_of, values_of


class SetAsideIndex:
    def __init__(self, namespace: Namespace) -> None:
        streams = namespace.keys.rejected, namespace.keys.dead
        self._streams = [_StreamIndex(namespace, stream) for stream in streams]

    def entries(self, model: str, ids: list[str]) -> dict[str, list[str]]:
        """By stream, those that are still there."""
        fields = [id_field(model, id) for id in ids]
        return {each.stream: found for each in self._streams if (found := each.find(fields))}


class _StreamIndex:
    def __init__(self, namespace: Namespace, stream: str) -> None:
        self._namespace, self._redis, self.stream = namespace, namespace.redis, stream
        self._by_field = defaultdict[str, list[str]](list)
        self._indexed = deque[tuple[str, tuple[str, ...]]]()  # oldest first, with their fields

    def find(self, fields: list[str]) -> list[str]:
        self._drop_trimmed()
        last = self._indexed[-1][0] if self._indexed else "0"
        for entry, values in set_aside.read(self._namespace, self.stream, last):
            self._add(entry, values)
        known = {entry for field in fields for entry in self._by_field.get(field, ())}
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
