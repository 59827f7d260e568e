"""A look at the service as a whole, for `bayesq status` and for the metrics."""

from typing import Any

from msgspec import Struct
from redis.exceptions import ResponseError

from bayesq.producer.wire.fields import QUEUES, entry_time
from bayesq.worker.budgets import Budgets
from bayesq.worker.link import Link, script
from bayesq.worker.presence import Facts, live_workers

_QUEUES = script("queues", flags="no-writes")
_MOST_STREAMS = 200  # the most recently written reply_to streams are looked at, and stalled ones


class QueueHealth(Struct):
    backlog: int  # entries
    oldest_seconds: float
    added: int  # entries, ever


class Group(Struct):
    """A consumer group on a results stream."""

    name: str
    reply_to: str
    unacknowledged: int  # entries; the whole stream where Redis cannot tell
    stalled: bool


class Retention(Struct):
    bytes: int
    budget_bytes: int
    window_seconds: float  # how far back texts are kept now


class Health(Struct):
    workers: list[Facts]
    queues: dict[str, QueueHealth]
    jobs: int
    suspended: bool
    paused: str | None
    groups: list[Group]
    rejected: int
    dead_letters: int
    retention: dict[str, Retention]
    used_memory: int
    max_memory: int

    @property
    def ready(self) -> int:
        return sum(worker.ready for worker in self.workers)


def look(link: Link) -> Health:
    redis, prefix = link.redis, link.prefix
    now, queues = link.call(_QUEUES)
    memory = redis.info("memory")
    budgets = Budgets.of(link.settings, memory.get("maxmemory", 0))
    paused = redis.get(f"{prefix}paused")
    return Health(
        workers=live_workers(link),
        queues={
            name: QueueHealth(
                length, max(0, now - entry_time(first.decode())) / 1000 if first else 0, added
            )
            for name, (length, first, added) in zip(QUEUES, queues, strict=True)
        },
        jobs=redis.llen(f"rq:queue:{link.settings.namespace}"),
        suspended=bool(redis.exists("rq:suspended")),
        paused=paused and paused.decode(),
        groups=groups(link),
        rejected=redis.xlen(f"{prefix}rejected"),
        dead_letters=redis.xlen(f"{prefix}dead"),
        retention={
            name: _retention(link, name, getattr(budgets, name), now) for name in QUEUES[:2]
        },
        used_memory=memory["used_memory"],
        max_memory=memory.get("maxmemory", 0),
    )


def groups(link: Link) -> list[Group]:
    redis, main = link.redis, f"{link.prefix}results".encode()
    stalled = redis.hgetall(f"{link.prefix}stalled")
    streams = sorted(
        {main, *stalled, *redis.zrevrange(f"{link.prefix}replies", 0, _MOST_STREAMS - 1)}
    )
    with redis.pipeline(transaction=False) as pipeline:
        for stream in streams:
            pipeline.xinfo_groups(stream).xlen(stream)
        replies: list[Any] = pipeline.execute(raise_on_error=False)
    found = []
    for stream, infos, length in zip(streams, replies[::2], replies[1::2], strict=True):
        if isinstance(infos, ResponseError):  # nothing was ever written to it
            continue
        needed = [_first_needed(link, stream, info) for info in infos if stream in stalled]
        for at, info in enumerate(infos):
            behind = length if info["lag"] is None else min(info["pending"] + info["lag"], length)
            name, reply_to = info["name"].decode(errors="replace"), stream[len(main) + 1 :].decode()
            found.append(Group(name, reply_to, behind, bool(needed) and needed[at] == min(needed)))
    return found


def _first_needed(link: Link, stream: bytes, info: dict[str, Any]) -> tuple[int, int]:
    """A stream is held back by the group that needs its oldest entry, however few it needs."""
    pending = link.redis.xpending(stream, info["name"])["min"]
    milliseconds, sequence = map(int, (pending or info["last-delivered-id"]).split(b"-"))
    return milliseconds, sequence + (not pending)


def _retention(link: Link, queue: str, budget: int, now: int) -> Retention:
    size = int(link.redis.hget(f"{link.prefix}sizes", queue) or 0)
    oldest = link.redis.lindex(f"{link.prefix}records:{queue}", 0)
    window = link.settings.retention_seconds
    if oldest and size > 0.9 * budget:
        window = min(window, (now - int(oldest.split()[1])) / 1000)
    return Retention(size, budget, window)
