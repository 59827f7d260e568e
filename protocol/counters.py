"""The counters that commits add to one Redis hash. Each is named by parts joined with newlines.

A model's name holds no newline, and a label comes last, so the parts can be told apart.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from typing import NamedTuple

from bayesq.protocol.namespace import Namespace

MAX_METRIC_LABELS = 200  # of one model; feedback creates labels, so the rest share a series
OTHER_LABELS = "(other)"

Parts = tuple[str, ...]


class Family:
    """The counters of one metric, which differ in their parts."""

    def __init__(self, name: str) -> None:
        self.name = name

    def field(self, *parts: str) -> str:
        return "\n".join((self.name, *parts))


class Histogram(Family):
    """Its parts are an owner, and a bucket's index or "sum"."""

    def __init__(self, name: str, bounds: tuple[float, ...], units: int) -> None:
        super().__init__(name)
        self.bounds = bounds
        self.units = units  # of the stored sum, which is a whole number, in one base unit

    def observe(self, counters: Counter[str], owner: str, value: float, times: int = 1) -> None:
        counters[self.field(owner, str(bisect_left(self.bounds, value)))] += times
        counters[self.field(owner, "sum")] += round(value * self.units) * times

    def add(self, counters: Counter[str], owner: str, buckets: list[int], total: float) -> None:
        """Takes many values at once: how many fell into each bucket, and their sum."""
        counters.update({self.field(owner, str(at)): n for at, n in enumerate(buckets) if n})
        counters[self.field(owner, "sum")] += round(total * self.units)


CLASSIFIED = Family("classified")  # by model, status and label
LEARNED = Family("feedback")  # by model and outcome
RETRIES = Family("retries")  # by queue
DEAD = Family("dead")  # by queue
LATENCY = Histogram(  # by queue
    "latency",
    (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300),
    10_000,
)
BATCH = Histogram("batch", (1, 4, 16, 64, 256, 1024, 4096), 1)  # its owner is ""
CONFIDENCE = Histogram(  # by model
    "confidence", (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99), 10_000
)


class Series(NamedTuple):
    """One counter's name, taken apart."""

    family: str
    parts: Parts

    @classmethod
    def of(cls, field: bytes) -> "Series":
        family, *parts = field.decode().split("\n", 3)
        return cls(family, tuple(parts))

    @property
    def model(self) -> str:
        by_model = self.family in (CLASSIFIED.name, LEARNED.name, CONFIDENCE.name)
        return self.parts[0] if by_model else ""

    @property
    def label(self) -> str:
        return self.parts[2] if self.family == CLASSIFIED.name else ""


def read_counters(namespace: Namespace) -> defaultdict[str, dict[Parts, int]]:
    """By their family's name, then by their parts."""
    counters = defaultdict[str, dict[Parts, int]](dict)
    for field, count in namespace.redis.hscan_iter(namespace.keys.metrics, count=5000):
        family, parts = Series.of(field)
        counters[family][parts] = int(count)
    return counters
