"""Trims the streams that workers write: results, replies, rejected feedback and dead letters."""

from collections.abc import Iterator, Sequence
from typing import Literal

from bayesq.protocol.memory import Budgets
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire.fields import ENTRIES_LUA

_TRIM = Script(ENTRIES_LUA, lua(__package__, "trim"), flags="allow-oom")
_SET_ASIDE_MS = 30 * 86_400_000
# Streams to a call: as many as one batch of answers can create, or trimming would fall behind.
_PAGE = 1000
_MOST_CALLS = 100  # for one page; what is left waits for the next round


class StreamTrimmer:
    def __init__(self, namespace: Namespace) -> None:
        self._namespace, self._redis, self._keys = namespace, namespace.redis, namespace.keys
        self._retention = int(1000 * namespace.settings.retention_seconds)
        self._cursor = 0

    def trim(self, budgets: Budgets, maxmemory: int) -> None:
        self._trim("results", [self._keys.results], budgets.results, self._retention)
        # What is set aside waits for a person, so its budget does not shrink with the others.
        aside = Budgets.usual(self._namespace.settings, maxmemory).results // 2
        self._trim("aside", [self._keys.rejected, self._keys.dead], aside, _SET_ASIDE_MS)
        for page in self._replies_due():
            self._trim("replies", page, budgets.replies, self._retention)
            self._share(budgets.replies)

    def _replies_due(self) -> Iterator[list[bytes]]:
        """The stalled reply streams and a few others, in turn, then all that have grown."""
        keys = self._keys
        stalled = set(self._redis.hkeys(keys.stalled)) - {keys.results.encode()}
        self._cursor, some = self._redis.zscan(keys.replies, self._cursor, count=50)
        yield list(stalled.union(stream for stream, _ in some))
        for _ in range(0, self._redis.scard(keys.grown_replies), _PAGE):
            yield self._redis.spop(keys.grown_replies, _PAGE)

    def _share(self, budget: int) -> None:
        """Over their joint budget, the reply streams written longest ago give way."""
        start = 0
        while int(self._redis.hget(self._keys.sizes, "replies") or 0) > budget:
            oldest = self._redis.zrange(self._keys.replies, start, start + _PAGE - 1)
            if not oldest:
                return
            self._trim("surplus", oldest, budget, self._retention)
            start += sum(map(bool, self._redis.zmscore(self._keys.replies, oldest)))

    def _trim(
        self,
        kind: Literal["results", "aside", "replies", "surplus"],
        streams: Sequence[str | bytes],
        budget: int,
        age_ms: int,
    ) -> None:
        for _ in range(_MOST_CALLS):
            if not streams:
                return
            streams = self._namespace.run(_TRIM, kind, budget, age_ms, *streams)
