"""A look at the service as a whole, for `bayesq status`, the console and the metrics."""

from msgspec import Struct
from redis.exceptions import ResponseError

from bayesq.admin.groups import Group, list_groups
from bayesq.protocol.keys import QUEUES, TEXT_QUEUES
from bayesq.protocol.memory import measure
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import WorkerInfo, live_workers
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire.fields import entry_time
from bayesq.protocol.wire.records import RECORDS_LUA, RETENTION_LUA

_QUEUES = Script(lua(__package__, "queues"), flags="no-writes")
_WINDOWS = Script(RECORDS_LUA, RETENTION_LUA, lua(__package__, "windows"), flags="no-writes")
_LOSSES = {
    "always": "appendfsync always, so a crash loses no acknowledged write",
    "everysec": "appendfsync everysec, so a crash can lose the last two seconds of writes",
    "no": "appendfsync no, so a crash can lose what the system had not flushed, often 30 seconds",
}


class QueueHealth(Struct):
    backlog: int  # entries
    oldest_seconds: float
    added: int  # entries, ever


class Retention(Struct):
    bytes: int
    budget_bytes: int
    window_seconds: float  # how far back texts are kept now, for the model with the least
    shortest_for: str | None  # that model, if the budget cuts its window short


class Health(Struct):
    workers: list[WorkerInfo]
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
    maxmemory_policy: str | None

    @property
    def ready(self) -> int:
        return sum(worker.ready for worker in self.workers)

    @property
    def backlog(self) -> int:
        return self.jobs + sum(queue.backlog for queue in self.queues.values())


def look(namespace: Namespace) -> Health:
    redis, keys = namespace.redis, namespace.keys
    memory = measure(namespace)
    budgets = memory.budgets(namespace.settings)
    return Health(
        workers=live_workers(namespace),
        queues=_measure_queues(namespace),
        jobs=namespace.waiting_jobs(),
        suspended=is_suspended(namespace),
        paused=namespace.pause_cause(),
        groups=list_groups(namespace),
        rejected=redis.xlen(keys.rejected),
        dead_letters=redis.xlen(keys.dead),
        retention={
            name: _retention(
                namespace, name, getattr(memory.disposable, name), getattr(budgets, name)
            )
            for name in TEXT_QUEUES
        },
        used_memory=redis.info("memory")["used_memory"],
        max_memory=memory.limit,
        maxmemory_policy=namespace.eviction_policy(),
    )


def is_suspended(namespace: Namespace) -> bool:
    return bool(namespace.redis.exists(namespace.keys.rq_suspended))


def durability(namespace: Namespace) -> str:
    """What a crash or a failover of this server can lose."""
    replicated = namespace.redis.info("replication").get("connected_slaves")
    failover = (
        "; a failover can lose the writes that the replica had not received" if replicated else ""
    )
    if not namespace.redis.info("persistence").get("aof_enabled"):
        return (
            "the append-only file is off, so a crash can lose everything since the last "
            f"snapshot{failover}"
        )
    try:
        policy = namespace.redis.config_get("appendfsync").get("appendfsync")
    except ResponseError:  # managed servers deny CONFIG
        policy = None
    unknown = (
        "the append-only file is on, with an appendfsync that we may not read; the usual "
        "everysec can lose the last two seconds of writes"
    )
    return _LOSSES.get(policy, unknown) + failover


def _measure_queues(namespace: Namespace) -> dict[str, QueueHealth]:
    now, queues = namespace.run(_QUEUES, *map(namespace.keys.queue, QUEUES))
    return {
        name: QueueHealth(
            length, max(0, now - entry_time(first.decode())) / 1000 if first else 0, added
        )
        for name, (length, first, added) in zip(QUEUES, queues, strict=True)
    }


def _retention(namespace: Namespace, queue: str, size: int, budget: int) -> Retention:
    usual = namespace.settings.retention_seconds
    if (found := namespace.run(_WINDOWS, queue)) and found[1] / 1000 < usual:
        return Retention(size, budget, found[1] / 1000, found[0].decode())
    return Retention(size, budget, usual, None)
