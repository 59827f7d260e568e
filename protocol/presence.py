"""Which workers are alive. One that misses its heartbeats loses its entries and its lease."""

import threading
from contextlib import suppress

import msgspec
from msgspec import Struct
from redis import RedisError

from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua

LIVENESS_LUA = lua(__package__, "liveness")
_BEAT = Script(lua(__package__, "beat"), flags="allow-oom")
_WORKERS = Script(lua(__package__, "workers"), flags="no-writes")
_FAREWELL_SECONDS = 0.5


class WorkerInfo(Struct):
    name: str
    host: str
    pid: int
    fingerprints: list[str]
    ready: bool = False
    sync_lag: float = 0  # the longest that catching up with a model took, in its last second


def live_workers(namespace: Namespace) -> list[WorkerInfo]:
    found = namespace.run(_WORKERS)
    return [msgspec.json.decode(info, type=WorkerInfo) for info in found if info]


def declare_alive(namespace: Namespace, worker: WorkerInfo) -> None:
    timeout_ms = int(1000 * namespace.settings.worker_timeout)
    namespace.run(_BEAT, worker.name, timeout_ms, msgspec.json.encode(worker))


def declare_gone(namespace: Namespace, *workers: str) -> None:
    """Frees what they held without waiting for their timeout, or for a Redis that is silent."""

    def declare() -> None:
        with suppress(RedisError):
            for worker in workers:
                namespace.run(_BEAT, worker, 0, "")

    thread = threading.Thread(target=declare, daemon=True)
    thread.start()
    thread.join(_FAREWELL_SECONDS)
