"""The counters that commit scripts add to one Redis hash, named by parts joined with newlines.

    classified, model, status, label       feedback, model, outcome      retries, queue
    latency, queue, bucket or "sum"        dead, queue
    batch, "", bucket or "sum"             confidence, model, bucket or "sum"

A model's name holds no newline, and a label comes last, so the parts can be told apart.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from typing import NamedTuple

from bayesq.worker.link import Link

MAX_METRIC_LABELS = 200  # of one model; feedback creates labels, so the rest share a series
OTHER_LABELS = "(other)"


class Histogram(NamedTuple):
    name: str
    bounds: tuple[float, ...]
    units: int  # of the stored sum, which is a whole number, in one base unit

    def observe(self, counters: Counter[str], owner: str, value: float, times: int = 1) -> None:
        counters[f"{self.name}\n{owner}\n{bisect_left(self.bounds, value)}"] += times
        counters[f"{self.name}\n{owner}\nsum"] += round(value * self.units) * times


LATENCY = Histogram(
    "latency",
    (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300),
    10_000,
)
BATCH = Histogram("batch", (1, 4, 16, 64, 256, 1024, 4096), 1)
CONFIDENCE = Histogram(
    "confidence", (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99), 10_000
)


def read_counters(link: Link) -> defaultdict[str, dict[tuple[str, ...], int]]:
    """By name, then by the remaining parts."""
    counters = defaultdict[str, dict[tuple[str, ...], int]](dict)
    for field, count in link.redis.hscan_iter(f"{link.prefix}metrics", count=5000):
        name, *parts = field.decode().split("\n", 3)
        counters[name][tuple(parts)] = int(count)
    return counters
