"""What keeps memory bounded and models current. One worker does a round about every second."""

import time
from collections.abc import Callable, Iterator

from bayesq.model_store.examples import HISTORY_AGE
from bayesq.model_store.records import Head
from bayesq.producer.wire.fields import FEEDBACK
from bayesq.worker import set_aside
from bayesq.worker.budgets import PAUSE_AT, Budgets
from bayesq.worker.learning.building import is_foreign
from bayesq.worker.link import Link, eviction_risk, script
from bayesq.worker.monitoring.counters import OTHER_LABELS
from bayesq.worker.presence import live_workers

_SWEEP = script("retention", "sweep")
_TRIM = script("trim")
_COMMAND = script("command")
_ROUND_MS = 900
_STREAMS_A_ROUND, _MODELS_A_ROUND = 2000, 20
_SET_ASIDE_MS = 30 * 86_400_000
_STAGED_SECONDS = 3600
_DAY = 86_400 * 1_000_000
_MOST_SERIES = 20_000
_FIRST_TUNING = 20  # examples; fewer teach too little to move the settings


class Upkeep:
    def __init__(self, link: Link, request_tuning: Callable[[Head], object]) -> None:
        self._link, self._redis, self._prefix = link, link.redis, link.prefix
        self._request_tuning = request_tuning
        self._retention = int(1000 * link.settings.retention_seconds)
        self._reply_cursor = self._series_cursor = 0
        self._models_due: list[str] = []
        self.budgets = Budgets.of(link.settings, 0)

    def round(self) -> Iterator[None]:
        """Yields between calls that may each take some milliseconds."""
        memory = self._redis.info("memory")
        self.budgets = Budgets.of(self._link.settings, memory.get("maxmemory", 0))
        if not self._link.call(_COMMAND, "SET", f"{self._prefix}upkeep", 1, "NX", "PX", _ROUND_MS):
            return
        cause = eviction_risk(memory) or _memory_shortage(memory) or ""
        deadline = time.monotonic() + 1
        while (
            self._link.call(_SWEEP, cause, self._retention, *self.budgets[:2])
            and time.monotonic() < deadline
        ):
            yield
        yield from self._trim(f"{self._prefix}results", self.budgets.results, self._retention)
        for stream in set_aside.STREAMS:
            yield from self._trim(self._prefix + stream, self.budgets.results // 2, _SET_ASIDE_MS)
        yield from self._trim_reply_streams()
        now = self._redis.time()[0]
        for id in self._redis.zrange(
            f"{self._prefix}staged", 0, now - _STAGED_SECONDS, byscore=True
        ):
            self._link.store.unstage(id.decode())
        self._drop_stale_series()
        if not cause:
            yield from self._tend_models(now * 1_000_000)

    def _trim(
        self,
        stream: str | bytes,
        budget: int,
        age: int,
        *,
        reply: bool = False,
        target: int | None = None,
    ) -> Iterator[None]:
        for _ in range(100):
            if (
                self._link.call(
                    _TRIM, stream, budget, age, int(reply), budget if target is None else target
                )
                != b"more"
            ):
                return
            yield

    def _trim_reply_streams(self) -> Iterator[None]:
        registry, budget = f"{self._prefix}replies", self.budgets.results
        self._reply_cursor, some = self._redis.zscan(registry, self._reply_cursor, count=20)
        due = {
            *self._redis.spop(f"{registry}:grown", _STREAMS_A_ROUND),
            *(
                name
                for name in self._redis.hkeys(f"{self._prefix}stalled")
                if name.startswith(f"{self._prefix}results:".encode())
            ),
            *(stream for stream, _ in some),
        }
        for done, stream in enumerate(due):
            yield from self._trim(stream, budget, self._retention, reply=True)
            if done % 50 == 49:
                yield
        # Over their joint budget, the streams written longest ago give way, groups permitting.
        for stream in (
            self._redis.zrange(registry, 0, _STREAMS_A_ROUND) if self._surplus() > 0 else ()
        ):
            size = int(self._redis.hget(f"{registry}:sizes", stream) or 0)
            share = max(size - self._surplus(), 0)
            yield from self._trim(stream, budget, self._retention, reply=True, target=share)
            if self._surplus() <= 0:
                break
            yield

    def _surplus(self) -> int:
        return int(self._redis.hget(f"{self._prefix}sizes", "replies") or 0) - self.budgets.results

    def _drop_stale_series(self) -> None:
        """Past a generous number of counters, those of models and labels that are gone go too."""
        metrics, store = f"{self._prefix}metrics", self._link.store
        if self._redis.hlen(metrics) <= _MOST_SERIES:
            return
        self._series_cursor, page = self._redis.hscan(metrics, self._series_cursor, count=100)
        series = {field: field.decode().split("\n", 3) for field in page}
        series = {
            f: parts
            for f, parts in series.items()
            if parts[0] in ("classified", "feedback", "confidence") and parts[1]
        }
        heads = {name: store.find(name) for name in {parts[1] for parts in series.values()}}
        for field, (_, model, _, *label) in series.items():
            head = heads[model]
            if not head or (
                label and label[0] not in ("", OTHER_LABELS, *head.state.generation.sizes())
            ):
                self._redis.hdel(metrics, field)

    def _tend_models(self, now: int) -> Iterator[None]:
        store = self._link.store
        self._models_due = self._models_due or store.names()
        for _ in range(min(_MODELS_A_ROUND, len(self._models_due))):
            # Nothing here is urgent, and all of it would go stale during a burst of feedback.
            if self._redis.xlen(self._prefix + FEEDBACK):
                return
            if head := store.find(self._models_due.pop()):
                self._tend_model(head, now)
                yield

    def _tend_model(self, head: Head, now: int) -> None:
        state = head.state
        abandoned = is_foreign(state.generation) and not any(
            state.generation.fingerprint in worker.fingerprints
            for worker in live_workers(self._link)
        )
        if state.building or abandoned:
            self._redis.xadd(self._prefix + FEEDBACK, {"model": head.name, "op": "rebuild"})
        elif state.history_since is not None and state.history_since < now - HISTORY_AGE - _DAY:
            self._redis.xadd(self._prefix + FEEDBACK, {"model": head.name, "op": "expire"})
        elif _has_outgrown_tuning(head) and not is_foreign(state.generation):
            self._request_tuning(head)


def _has_outgrown_tuning(head: Head) -> bool:
    state, tuning = head.state, head.options.tuning
    if len(state.generation.sizes()) < 2:
        return False
    if not tuning:
        return state.examples >= _FIRST_TUNING
    return state.changes - tuning.changes >= max(_FIRST_TUNING, tuning.examples // 5)


def _memory_shortage(memory: dict[str, int]) -> str | None:
    used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
    if memory.get("maxmemory") and used > PAUSE_AT * memory["maxmemory"]:
        return (
            f"Redis has used over {PAUSE_AT:.0%} of its maxmemory, so intake and learning are "
            "paused: raise maxmemory, or free some with `bayesq model delete`"
        )
    return None
