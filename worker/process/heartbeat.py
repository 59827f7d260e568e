"""Tells Redis that the worker is alive, and ends the worker if it hangs."""

import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from redis import RedisError

from bayesq.model_store.text.recipe import PRESETS, fingerprint
from bayesq.protocol.logs import log
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import WorkerInfo, declare_alive, declare_gone

_HUNG_SECONDS = 300


class Activity(Protocol):
    activity: str
    steps: int


class Heartbeat:
    """Beats from a thread of its own, so that slow work does not look like death."""

    def __init__(self, namespace: Namespace, worker: str) -> None:
        self._namespace = namespace
        fingerprints = [fingerprint(preset) for preset in PRESETS]
        self.info = WorkerInfo(worker, socket.gethostname(), os.getpid(), fingerprints)
        self.on_beat: Callable[[], None] = lambda: None
        self._watched: list[Activity] = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def watch(self, activity: Activity) -> None:
        self._watched.append(activity)

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(1)
        declare_gone(self._namespace, self.info.name)

    def beat(self) -> None:
        with suppress(RedisError):
            declare_alive(self._namespace, self.info)
        with suppress(RedisError):
            self.on_beat()

    def _run(self) -> None:
        # Time is counted in beats, so that a suspended machine does not look like a hang.
        interval = min(1.0, self._namespace.settings.worker_timeout / 5)
        stuck: dict[tuple[Activity, int], float] = {}  # how long each has been at its step
        while not self._stopping.is_set():
            self.beat()
            places = [(each, each.steps) for each in self._watched]
            stuck = {place: stuck.get(place, 0) + interval for place in places}
            for (each, _), seconds in stuck.items():
                if seconds > _HUNG_SECONDS:
                    log.error("%s made no progress for %d s: exiting", each.activity, seconds)
                    os._exit(os.EX_SOFTWARE)
            self._stopping.wait(interval)
