"""Reads models from Redis. Only the learner and an import write them, through an `Edit`."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from redis.exceptions import OutOfMemoryError

from bayesq.model_store.storage.change import WRITE_LUA, Change, model_keys
from bayesq.model_store.storage.examples import Example
from bayesq.model_store.storage.live_accuracy import WHOLE_MODEL, LiveAccuracy
from bayesq.model_store.storage.metadata import Generation, ModelMetadata, Options, State
from bayesq.model_store.text.recipe import Recipe, fingerprint, gives_same_features
from bayesq.protocol.errors import ModelError, unknown_model
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire.packing import pack

Page = list[tuple[str, Example]]

_READ = Script(lua(__package__, "read"), flags="no-writes")
_FULL_SECONDS = 30
_STAGE = Script(WRITE_LUA, lua(__package__, "stage"))
_UNSTAGE = Script(lua(__package__, "unstage"), flags="allow-oom")
_decode_example = msgspec.json.Decoder(Example).decode
_decode_state = msgspec.json.Decoder(State).decode


class Reading(NamedTuple):
    """Parts of a model, all as of one instant."""

    metadata: ModelMetadata
    log: list[Any]
    page: Page
    epoch: bytes


class Store:
    """The models of a namespace. Threads can share it."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace, self.keys, self.redis = namespace, namespace.keys, namespace.redis
        self._recipes: dict[str, Recipe] = {}

    def epoch(self) -> bytes:
        """The stamp of the last write to any model."""
        return bytes(self.redis.get(self.keys.epoch) or b"")

    def names(self) -> list[str]:
        return sorted(name.decode() for name in self.redis.hkeys(self.keys.models))

    def model_count(self) -> int:
        return int(self.redis.hlen(self.keys.models))

    def cell_count(self, generation: Generation) -> int:
        return int(self.redis.hlen(self.keys.counts(generation.id)))

    def all_metadata(self) -> list[ModelMetadata]:
        return [metadata for metadata in map(self.find, self.names()) if metadata]

    def find(self, name: str) -> ModelMetadata | None:
        reading = self.read(name)
        return reading.metadata if reading else None

    def metadata(self, name: str) -> ModelMetadata:
        if metadata := self.find(name):
            return metadata
        raise unknown_model(name)

    def read(
        self,
        name: str,
        *,
        since: ModelMetadata | None = None,
        log_bytes: int | None = None,
        after: int | None = None,
        limit: int = 1000,
    ) -> Reading | None:
        """The metadata, the log past `since`, and the examples past sequence number `after`.

        The log is left out if it has more than `log_bytes` to give.
        """
        position = since.state.position if since else ""
        furthest = since.state.position + log_bytes if since and log_bytes else ""
        options_stamp = since.state.options_stamp if since else ""
        paging = ("", "") if after is None else (after, limit)
        reply = self.namespace.run(_READ, name, position, furthest, options_stamp, *paging)
        if not reply:
            return None
        state, options, log, page, epoch = reply
        options = since.options if since and not options else _decode_options(options)
        examples = list(
            zip(map(bytes.decode, page[::2]), map(_decode_example, page[1::2]), strict=True)
        )
        return Reading(ModelMetadata(name, _decode_state(state), options), log, examples, epoch)

    def recipe(self, generation: Generation) -> Recipe:
        if not (recipe := self._recipes.get(generation.id)):
            stored = self.redis.get(self.keys.recipe(generation.id))
            if stored is None:
                raise StaleSnapshot
            if len(self._recipes) >= 256:
                self._recipes.clear()
            recipe = self._recipes[generation.id] = msgspec.json.decode(stored, type=Recipe)
        return recipe

    def is_foreign(self, generation: Generation, analyzer: str | None = None) -> bool:
        """Whether the counts were made with other features than this installation's.

        `analyzer` is the fingerprint of another installation to ask about.
        """
        made, own = generation.fingerprint, analyzer or fingerprint(generation.preset)
        return made != own and not gives_same_features(self.recipe(generation), made, own)

    def check_analyzer(self, generation: Generation) -> None:
        if self.is_foreign(generation):
            raise ModelError(
                "other_analyzer",
                "another version of bayesq or its libraries counted this model: use that version, "
                "or start this one's workers, which recount it",
            )

    def examples(self, state: State, ids: Sequence[str]) -> dict[str, Example]:
        found = self.redis.hmget(self.keys.examples(state.id), ids) if ids else []
        return {id: _decode_example(value) for id, value in zip(ids, found, strict=True) if value}

    def variants(self, state: State, id: str) -> list[str]:
        """Takes the id of a text alone. Gives those of its examples that have fields and no id."""
        found = self.redis.zrangebylex(self.keys.variants(state.id), f"[{id}-", f"({id}.")
        return [each.decode() for each in found]

    def page(self, state: State, after: int, count: int) -> Page:
        """Examples past a sequence number, also of a model that has no name yet."""
        order = self.keys.example_order(state.id)
        ids = self.redis.zrangebyscore(order, f"({after}", "+inf", 0, count)
        return list(self.examples(state, [id.decode() for id in ids]).items())

    def walk(self, name: str) -> Iterator[tuple[str, Example]]:
        """Examples in the order of learning. One that feedback replaces meanwhile comes again."""
        after = 0
        while (reading := self.read(name, after=after)) and reading.page:
            yield from reading.page
            after = reading.page[-1][1].sequence

    def sample_ids(self, state: State, most: int) -> list[str]:
        """All ids, or a random `most` of them."""
        return sorted(
            id.decode() for id in self.redis.zrandmember(self.keys.example_order(state.id), most)
        )

    def live_accuracy(self, state: State) -> tuple[LiveAccuracy, dict[str, LiveAccuracy]]:
        """That of the whole model, and that of each label."""
        windows = self.redis.hgetall(self.keys.live_hits(state.id)).items()
        by_label = {label.decode(): LiveAccuracy(hits.decode()) for label, hits in windows}
        return by_label.pop(WHOLE_MODEL, LiveAccuracy("")), by_label

    def stage(self, change: Change) -> None:
        """On a full server it waits, for workers to drop what is disposable or else the import."""
        deadline = time.monotonic() + _FULL_SECONDS
        while True:
            try:
                if self.namespace.run(_STAGE, pack(change)):
                    return
                raise import_cleared()
            except OutOfMemoryError:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.1)

    def staged(self, id: str) -> ModelMetadata | None:
        if self.redis.zscore(self.keys.staged, id) is None:
            return None
        state, options = self.redis.hmget(self.keys.model(id), "state", "options")
        return ModelMetadata("", _decode_state(state), _decode_options(options)) if state else None

    def unstage(self, id: str) -> None:
        """Removes a staged model, unless it was given a name meanwhile."""
        if staged := self.staged(id):
            self.namespace.run(_UNSTAGE, id, *model_keys(self.keys, staged.state))


def import_cleared() -> ModelError:
    return ModelError(
        "import_expired",
        "the import was cleared, since it waited for an hour or Redis came near its maxmemory: "
        "see `bayesq status`, and run it again",
    )


class StaleSnapshot(Exception):
    """The model was replaced, or changed by more than its log holds: start reading again."""


def _decode_options(data: bytes) -> Options:
    return msgspec.json.decode(data, type=Options)
