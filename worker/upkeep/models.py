"""Gives each model in turn what it is due, and clears what models leave behind."""

from collections.abc import Callable, Iterator

from bayesq.model_store.examples import HISTORY_AGE
from bayesq.model_store.records import Head
from bayesq.producer.wire.fields import FEEDBACK
from bayesq.worker.learning.building import is_foreign, is_served
from bayesq.worker.link import Link
from bayesq.worker.monitoring.counters import OTHER_LABELS

_MODELS_A_ROUND = 20
_STAGED_SECONDS = 3600
_DAY = 86_400 * 1_000_000
_MOST_SERIES = 20_000
_BY_MODEL = ("classified", "feedback", "confidence")
_FIRST_TUNING = 20  # examples; fewer teach too little to move the settings


class ModelCare:
    def __init__(self, link: Link, request_tuning: Callable[[Head], object]) -> None:
        self._link, self._redis, self._store = link, link.redis, link.store
        self._request_tuning = request_tuning
        self._feedback = link.prefix + FEEDBACK
        self._due: list[str] = []
        self._series_cursor = 0

    def tend(self, *, paused: bool) -> Iterator[None]:
        now = self._redis.time()[0]
        staged = f"{self._link.prefix}staged"
        for id in self._redis.zrange(staged, 0, now - _STAGED_SECONDS, byscore=True):
            self._store.unstage(id.decode())
        self._drop_stale_series()
        self._due = self._due or self._store.names()
        for _ in range(min(_MODELS_A_ROUND, len(self._due))):
            # Nothing here is urgent, and all of it would go stale during a burst of feedback.
            if paused or self._redis.xlen(self._feedback):
                return
            if head := self._store.find(self._due.pop()):
                self._tend_model(head, now * 1_000_000)
                yield

    def _tend_model(self, head: Head, now: int) -> None:
        state = head.state
        foreign = is_foreign(state.generation)
        if state.building or (foreign and not is_served(self._link, state.generation)):
            self._redis.xadd(self._feedback, {"model": head.name, "op": "rebuild"})
        elif state.history_since is not None and state.history_since < now - HISTORY_AGE - _DAY:
            self._redis.xadd(self._feedback, {"model": head.name, "op": "expire"})
        elif _has_outgrown_tuning(head) and not foreign:
            self._request_tuning(head)

    def _drop_stale_series(self) -> None:
        """Past a generous number of counters, those of models and labels that are gone go too."""
        metrics = f"{self._link.prefix}metrics"
        if self._redis.hlen(metrics) <= _MOST_SERIES:
            return
        self._series_cursor, page = self._redis.hscan(metrics, self._series_cursor, count=100)
        series = {field: field.decode().split("\n", 3) for field in page}
        series = {f: parts for f, parts in series.items() if parts[0] in _BY_MODEL and parts[1]}
        heads = {name: self._store.find(name) for name in {parts[1] for parts in series.values()}}
        for field, (_, model, _, *label) in series.items():
            head = heads[model]
            if not head or (
                label and label[0] not in ("", OTHER_LABELS, *head.state.generation.sizes())
            ):
                self._redis.hdel(metrics, field)


def _has_outgrown_tuning(head: Head) -> bool:
    state, tuning = head.state, head.options.tuning
    if len(state.generation.sizes()) < 2:
        return False
    if not tuning:
        return state.examples >= _FIRST_TUNING
    return state.changes - tuning.changes >= max(_FIRST_TUNING, tuning.examples // 5)
