"""Gives each model in turn what it is due, and clears what models leave behind."""

import time
from contextlib import suppress
from typing import NamedTuple

from bayesq.model_store.storage.examples import HISTORY_AGE
from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.storage.store import StaleSnapshot, Store
from bayesq.model_store.tuning.requests import suggest_tuning
from bayesq.protocol.counters import OTHER_LABELS, Series
from bayesq.worker.learning.building import worker_for
from bayesq.worker.learning.maintenance import queue_maintenance

_MODELS_A_ROUND = 20
_STAGED_SECONDS = 3600
_DAY = 86_400 * 1_000_000
_MOST_SERIES = 20_000
_FIRST_TUNING = 20  # examples; fewer teach too little to move the settings
_SMALL = 500  # examples
# While a model learns this many examples a second, a tuning would be out of date when it ends.
_BURST_RATE = 200
_LONGEST_BURST = 60  # seconds; after that it is tuned all the same


class _Due(NamedTuple):
    """A model that has outgrown its tuning."""

    since: float
    seen: float
    changes: int  # when it was last seen


class ModelUpkeep:
    def __init__(self, store: Store) -> None:
        self._store, self._namespace = store, store.namespace
        self._redis, self._keys = store.redis, store.keys
        self._unseen: list[str] = []
        self._due: dict[str, _Due] = {}
        self._series_cursor = 0

    def drop_staged(self, older_than: int | str = "+inf") -> None:
        for id in self._redis.zrange(self._keys.staged, 0, older_than, byscore=True):
            self._store.unstage(id.decode())

    def look_at_some(self, *, paused: bool, is_full: bool) -> None:
        now = self._redis.time()[0]
        self.drop_staged(now - _STAGED_SECONDS)
        self._drop_stale_series()
        if not self._unseen:
            self._unseen = self._store.names()
            self._due = {name: self._due[name] for name in self._unseen if name in self._due}
        for _ in range(min(_MODELS_A_ROUND, len(self._unseen))):
            with suppress(StaleSnapshot):  # it was replaced just now
                if (metadata := self._store.find(self._unseen.pop())) and is_full:
                    self._abandon_rebuild(metadata)
                elif metadata and not paused:
                    self._look_at(metadata, now * 1_000_000)

    def _abandon_rebuild(self, metadata: ModelMetadata) -> None:
        """Paused, it would keep its memory for good. A recount has no old counts to go back to."""
        built = metadata.state.building
        if built and not self._store.is_foreign(metadata.state.generation):
            queue_maintenance(
                self._namespace, metadata.name, "abandon_rebuild", generation=built.id
            )

    def _look_at(self, metadata: ModelMetadata, now: int) -> None:
        name, state = metadata.name, metadata.state
        foreign = self._store.is_foreign(state.generation)
        # A small model is much less careful until its first tuning, which takes only a moment.
        is_quick = not metadata.options.tuning and state.examples <= _SMALL
        if foreign and not worker_for(self._store, state.generation):
            queue_maintenance(self._namespace, name, "recount")
        elif state.building:
            queue_maintenance(self._namespace, name, "rebuild")
        elif state.history_since is not None and state.history_since < now - HISTORY_AGE - _DAY:
            queue_maintenance(self._namespace, name, "expire")
        elif foreign or not _has_outgrown_tuning(metadata):
            self._due.pop(name, None)
        elif is_quick or not self._is_in_a_burst(name, state.changes):
            suggest_tuning(self._namespace, name)

    def _is_in_a_burst(self, name: str, changes: int) -> bool:
        """Taken to be so at first sight, since a rate needs two looks."""
        now, before = time.monotonic(), self._due.get(name)
        self._due[name] = _Due(before.since if before else now, now, changes)
        if not before:
            return True
        is_fast = changes - before.changes > _BURST_RATE * (now - before.seen)
        return is_fast and now - before.since < _LONGEST_BURST

    def _drop_stale_series(self) -> None:
        """Past a generous number of counters, those of models and labels that are gone go too."""
        metrics = self._keys.metrics
        if self._redis.hlen(metrics) <= _MOST_SERIES:
            return
        self._series_cursor, page = self._redis.hscan(metrics, self._series_cursor, count=100)
        by_field = {field: series for field in page if (series := Series.of(field)).model}
        models = {name: self._store.find(name) for name in {s.model for s in by_field.values()}}
        for field, series in by_field.items():
            metadata = models[series.model]
            labels = ("", OTHER_LABELS, *metadata.state.generation.sizes()) if metadata else ()
            if series.label not in labels:
                self._redis.hdel(metrics, field)


def _has_outgrown_tuning(metadata: ModelMetadata) -> bool:
    state, tuning = metadata.state, metadata.options.tuning
    if len(metadata.answerable_labels()) < 2:
        return False
    if not tuning:
        return state.examples >= _FIRST_TUNING
    changed = state.changes - tuning.changes
    return tuning.is_outdated or changed >= max(_FIRST_TUNING, tuning.examples // 5)
