"""A round of upkeep, in slices that a worker fits between its batches."""

import time
from collections.abc import Callable, Iterator
from itertools import chain

from bayesq.model_store.records import Head
from bayesq.worker.budgets import Budgets
from bayesq.worker.link import Link, script
from bayesq.worker.upkeep.models import ModelCare
from bayesq.worker.upkeep.pause import update_pause
from bayesq.worker.upkeep.streams import StreamTrimmer

_SWEEP = script("retention", "sweep")
_CLAIM = script("claim_upkeep")
_ROUND_MS = 900
_SWEEP_SECONDS = 1


class Upkeep:
    def __init__(self, link: Link, request_tuning: Callable[[Head], object]) -> None:
        self._link = link
        self._retention = int(1000 * link.settings.retention_seconds)
        self._streams = StreamTrimmer(link, self._retention)
        self._models = ModelCare(link, request_tuning)
        self.budgets = Budgets.of(link.settings, 0)

    def round(self) -> Iterator[None]:
        """Yields between calls that may each take some milliseconds."""
        link = self._link
        memory = link.redis.info("memory")
        self.budgets = Budgets.of(link.settings, memory.get("maxmemory", 0))
        if not link.call(_CLAIM, _ROUND_MS):
            return
        paused, checked = update_pause(link, memory), time.monotonic()
        trimming = self._streams.trim(self.budgets.results)
        for _ in chain(self._sweep(), trimming, self._models.tend(paused=paused)):
            yield
            # A round is long just when memory fills fastest.
            if time.monotonic() - checked > _ROUND_MS / 1000:
                update_pause(link, link.redis.info("memory"))
                checked = time.monotonic()

    def _sweep(self) -> Iterator[None]:
        deadline = time.monotonic() + _SWEEP_SECONDS
        limits = self._retention, self.budgets.inbox, self.budgets.bulk
        while self._link.call(_SWEEP, *limits) and time.monotonic() < deadline:
            yield
