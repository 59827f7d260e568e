"""The last minutes of traffic, sampled from the counters, so that a new page has a history."""

import threading
import time
from bisect import bisect_left
from collections import Counter, deque
from itertools import accumulate
from typing import NamedTuple, Self

from redis import RedisError

from bayesq.admin import health
from bayesq.protocol.counters import CLASSIFIED, LATENCY, read_counters
from bayesq.protocol.keys import INBOX
from bayesq.protocol.namespace import Namespace

WINDOW_SECONDS = 600
_INTERVAL_SECONDS = 2
_BUSY_SHARE = 0.02  # with very many models, samples come less often

Counts = Counter[tuple[str, ...]]


class Sample(NamedTuple):
    """What happened since the sample before."""

    time: float
    seconds: float
    classified: Counts  # by model, status and label
    latency: Counts  # by queue and bucket
    backlog: int

    def latency_quantile(self, share: float) -> float | None:
        """Of the inbox, interpolated within a bucket as Prometheus does."""
        edges = (0, *LATENCY.bounds)
        counts = [self.latency[INBOX, str(bucket)] for bucket in range(len(edges))]
        totals = list(accumulate(counts))
        if not totals[-1]:
            return None
        rank = share * totals[-1]
        at = bisect_left(totals, rank)
        if at == len(LATENCY.bounds):
            return edges[-1]
        return edges[at + 1] - (edges[at + 1] - edges[at]) * (totals[at] - rank) / counts[at]


class Traffic:
    """A context manager that samples from a thread."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._samples = deque[Sample](maxlen=WINDOW_SECONDS // _INTERVAL_SECONDS)
        self._last: tuple[float, Counts, Counts] | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="traffic", daemon=True)
        self.totals = Counts()  # of classified texts, ever

    def __enter__(self) -> Self:
        self._sample()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(1)

    def recent(self) -> list[Sample]:
        since = time.time() - WINDOW_SECONDS
        return [sample for sample in self._samples.copy() if sample.time > since]

    def _run(self) -> None:
        spent = 0.0
        while not self._stopping.wait(max(_INTERVAL_SECONDS, spent / _BUSY_SHARE)):
            started = time.thread_time()
            self._sample()
            spent = time.thread_time() - started

    def _sample(self) -> None:
        try:
            counters, backlog = read_counters(self._namespace), health.look(self._namespace).backlog
        except RedisError:
            return
        now = time.monotonic()
        classified, latency = Counts(counters[CLASSIFIED.name]), Counts(counters[LATENCY.name])
        if self._last:
            then, classified_then, latency_then = self._last
            changes = classified - classified_then, latency - latency_then
            self._samples.append(Sample(time.time(), now - then, *changes, backlog))
        self._last, self.totals = (now, classified, latency), classified
