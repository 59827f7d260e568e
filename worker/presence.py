"""Heartbeats. A worker that misses them for its timeout loses its entries and its lease."""

import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct
from redis import RedisError

from bayesq.model_store.recipe import PRESETS, fingerprint
from bayesq.worker.link import Link, script
from bayesq.worker.logs import log

_BEAT = script("beat")
_WORKERS = script("workers", flags="no-writes")
_HUNG_SECONDS = 300
_FAREWELL_SECONDS = 0.5


class Facts(Struct):
    name: str
    host: str
    pid: int
    fingerprints: list[str]
    ready: bool = False
    sync_lag: float = 0  # the longest that catching up with a model took, in its last second


def live_workers(link: Link) -> list[Facts]:
    return [msgspec.json.decode(facts, type=Facts) for facts in link.call(_WORKERS) if facts]


def declare_gone(link: Link, *workers: str) -> None:
    """Frees what they held without waiting for their timeout, or for a Redis that is silent."""

    def declare() -> None:
        with suppress(RedisError):
            for worker in workers:
                link.call(_BEAT, worker, 0, "")

    thread = threading.Thread(target=declare, daemon=True)
    thread.start()
    thread.join(_FAREWELL_SECONDS)


class Presence:
    """Beats from a thread, so that loading a large model does not look like death."""

    def __init__(self, link: Link, worker: str) -> None:
        self._link = link
        self.facts = Facts(worker, socket.gethostname(), os.getpid(), [*map(fingerprint, PRESETS)])
        self.on_beat: Callable[[], None] = lambda: None
        self.progressed = True
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(1)
        declare_gone(self._link, self.facts.name)

    def beat(self) -> None:
        timeout = int(1000 * self._link.settings.worker_timeout)
        with suppress(RedisError):
            self._link.call(_BEAT, self.facts.name, timeout, msgspec.json.encode(self.facts))
        with suppress(RedisError):
            self.on_beat()

    def _run(self) -> None:
        # Time is counted in beats, so that a suspended machine does not look like a hang.
        interval, stuck = min(1.0, self._link.settings.worker_timeout / 5), 0.0
        while not self._stopping.is_set():
            self.beat()
            stuck, self.progressed = 0 if self.progressed else stuck + interval, False
            if stuck > _HUNG_SECONDS:
                log.error("no progress for %d s: exiting, so that another worker takes over", stuck)
                os._exit(os.EX_SOFTWARE)
            self._stopping.wait(interval)
