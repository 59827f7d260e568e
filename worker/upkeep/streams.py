"""Trims the streams that workers write: results, replies, rejected feedback and dead letters."""

from collections.abc import Iterator, Sequence

from bayesq.worker import set_aside
from bayesq.worker.link import Link, script

_TRIM = script("trim")
_SET_ASIDE_MS = 30 * 86_400_000
# Streams to a call: as many as one batch of answers can create, or trimming would fall behind.
_PAGE = 1000
_MOST_CALLS = 100  # for one page; what is left waits for the next round


class StreamTrimmer:
    def __init__(self, link: Link, retention_ms: int) -> None:
        self._link, self._redis, self._prefix = link, link.redis, link.prefix
        self._retention = retention_ms
        self._registry, self._cursor = f"{link.prefix}replies", 0

    def trim(self, budget: int) -> Iterator[None]:
        aside = [self._prefix + stream for stream in set_aside.STREAMS]
        yield from self._trim("results", [f"{self._prefix}results"], budget, self._retention)
        yield from self._trim("aside", aside, budget // 2, _SET_ASIDE_MS)
        for page in self._replies_due():
            yield from self._trim("replies", page, budget, self._retention)
            yield from self._share(budget)

    def _replies_due(self) -> Iterator[list[bytes]]:
        """Stalled streams, a few of all in turn for their age, and those that have grown."""
        own = f"{self._prefix}results:".encode()
        stalled = [
            key for key in self._redis.hkeys(f"{self._prefix}stalled") if key.startswith(own)
        ]
        self._cursor, some = self._redis.zscan(self._registry, self._cursor, count=50)
        yield list({*stalled, *(stream for stream, _ in some)})
        grown = f"{self._registry}:grown"
        for _ in range(0, self._redis.scard(grown), _PAGE):
            yield self._redis.spop(grown, _PAGE)

    def _share(self, budget: int) -> Iterator[None]:
        """Over their joint budget, the reply streams written longest ago give way."""
        start = 0
        while int(self._redis.hget(f"{self._prefix}sizes", "replies") or 0) > budget:
            oldest = self._redis.zrange(self._registry, start, start + _PAGE - 1)
            if not oldest:
                return
            yield from self._trim("surplus", oldest, budget, self._retention)
            start += sum(map(bool, self._redis.zmscore(self._registry, oldest)))

    def _trim(
        self, kind: str, streams: Sequence[str | bytes], budget: int, age: int
    ) -> Iterator[None]:
        for _ in range(_MOST_CALLS):
            if not (streams := streams and self._link.call(_TRIM, kind, budget, age, *streams)):
                return
            yield
