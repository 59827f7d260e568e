"""Reads models from Redis. Only the learner and an import write them, through an `Edit`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from redis import Redis

from bayesq.model_store.errors import ModelError, unknown_model
from bayesq.model_store.examples import Example
from bayesq.model_store.recipe import Recipe
from bayesq.model_store.records import Generation, Head, Options, State
from bayesq.model_store.storage.change import Change, lua, model_keys

Page = list[tuple[str, Example]]

_READ = lua("read")
_STAGE = f"#!lua\n{lua('write')}{lua('stage')}"
_decode_example = msgspec.json.Decoder(Example).decode
_decode_state = msgspec.json.Decoder(State).decode


class Reading(NamedTuple):
    head: Head
    log: list[Any]
    page: Page
    epoch: bytes


class Store:
    def __init__(self, redis: Redis, namespace: str) -> None:
        self.redis: Any = redis  # redis-py types every reply as possibly awaitable
        self.prefix = f"{namespace}:"
        self._recipes: dict[str, Recipe] = {}

    def key(self, state: State, part: str) -> str:
        return f"{self.prefix}model:{state.id}:{part}"

    def counts_key(self, generation: Generation) -> str:
        return f"{self.prefix}counts:{generation.id}"

    def epoch(self) -> bytes:
        """The stamp of the last write to any model."""
        return bytes(self.redis.get(f"{self.prefix}epoch") or b"")

    def names(self) -> list[str]:
        return sorted(name.decode() for name in self.redis.hkeys(f"{self.prefix}models"))

    def find(self, name: str) -> Head | None:
        reading = self.read(name)
        return reading.head if reading else None

    def head(self, name: str) -> Head:
        if head := self.find(name):
            return head
        raise unknown_model(name)

    def read(
        self, name: str, since: Head | None = None, after: int | None = None, limit: int = 1000
    ) -> Reading | None:
        """The head, the log past `since`, and the examples past sequence number `after`."""
        known = (since.state.position, since.state.options_stamp) if since else ("", "")
        paging = ("", "") if after is None else (after, limit)
        reply = self.redis.eval(_READ, 0, self.prefix, name, *known, *paging)
        if not reply:
            return None
        state, options, log, page, epoch = reply
        options = since.options if since and not options else _decode_options(options)
        examples = list(
            zip(map(bytes.decode, page[::2]), map(_decode_example, page[1::2]), strict=True)
        )
        return Reading(Head(name, _decode_state(state), options), log, examples, epoch)

    def recipe(self, generation: Generation) -> Recipe:
        if generation.id not in self._recipes:
            stored = self.redis.get(f"{self.prefix}recipe:{generation.id}")
            if stored is None:
                raise Moved
            if len(self._recipes) >= 256:
                self._recipes.clear()
            self._recipes[generation.id] = msgspec.json.decode(stored, type=Recipe)
        return self._recipes[generation.id]

    def examples(self, state: State, ids: Sequence[str]) -> dict[str, Example]:
        found = self.redis.hmget(self.key(state, "examples"), ids) if ids else []
        return {id: _decode_example(value) for id, value in zip(ids, found, strict=True) if value}

    def oldest(self, state: State, count: int) -> Page:
        ids = self.redis.zrange(self.key(state, "order"), 0, count - 1)
        return list(self.examples(state, [id.decode() for id in ids]).items())

    def walk(self, name: str) -> Iterator[tuple[str, Example]]:
        """Examples in the order of learning. One that feedback replaces meanwhile comes again."""
        after = 0
        while (reading := self.read(name, after=after)) and reading.page:
            yield from reading.page
            after = reading.page[-1][1].sequence

    def sample_ids(self, state: State, most: int) -> list[str]:
        """All ids, or a random `most` of them."""
        return sorted(id.decode() for id in self.redis.zrandmember(self.key(state, "order"), most))

    def live_hits(self, state: State) -> dict[str, str]:
        """Recent hits ("1") and misses ("0") by label; the key "" is the whole model."""
        windows = self.redis.hgetall(self.key(state, "live"))
        return {label.decode(): hits.decode() for label, hits in windows.items()}

    def stage(self, change: Change) -> None:
        if not self.redis.eval(_STAGE, 0, self.prefix, msgspec.msgpack.encode(change)):
            raise ModelError("import_expired", "the import stalled and was cleared: run it again")

    def staged(self, id: str) -> Head | None:
        if self.redis.zscore(f"{self.prefix}staged", id) is None:
            return None
        state, options = self.redis.hmget(f"{self.prefix}model:{id}", "state", "options")
        return Head("", _decode_state(state), _decode_options(options))

    def unstage(self, id: str) -> None:
        """Removes a staged model, unless it was given a name meanwhile."""
        if head := self.staged(id):
            keys = [self.prefix + key for key in model_keys(head.state)]
            self.redis.eval(lua("unstage"), 1 + len(keys), f"{self.prefix}staged", *keys, id)


class Moved(Exception):
    """The model was replaced, or changed by more than its log holds: start reading again."""


def _decode_options(data: bytes) -> Options:
    return msgspec.json.decode(data, type=Options)
