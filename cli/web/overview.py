"""Everything that the console shows but the review queue."""

from collections import Counter
from itertools import chain

from msgspec import Struct

from bayesq.cli.web.traffic import Counts, Sample, Traffic, backlog_of
from bayesq.producer.wire.fields import DEFAULT_MODEL
from bayesq.worker.link import Link
from bayesq.worker.monitoring import health

_ROLLING = 50  # pieces of feedback behind each point of the accuracy chart


class Point(Struct):
    time: float
    rate: float  # the model's texts a second
    unsure_rate: float
    median: float | None  # seconds, over all models
    p99: float | None
    backlog: int


class Overview(Struct):
    namespace: str
    workers: int
    starting: int
    suspended: bool
    paused: str | None
    stalled: list[str]  # consumer groups
    dead_letters: int
    backlog: int
    oldest_seconds: float
    models: list[str]
    model: str
    points: list[Point]
    mix: list[tuple[str, int]]  # sure answers by label, most first
    unsure: int
    mix_is_recent: bool  # of the charts' window, or else of all time
    examples: int = 0
    labels: list[str] = []  # in the order of first use, so that a label keeps its key
    accuracy: float | None = None
    accuracy_sample: int = 0
    accuracy_trend: list[float] = []


def look(link: Link, traffic: Traffic, wanted: str) -> Overview:
    """Shows another model where the wanted one does not exist."""
    now, models, samples = health.look(link), link.store.names(), traffic.recent()
    model = next((name for name in (wanted, DEFAULT_MODEL) if name in models), None)
    model = model or min(models, default=DEFAULT_MODEL)
    recent = _mix(model, *(sample.classified for sample in samples))
    mix = recent or _mix(model, traffic.totals)
    unsure = mix.pop("", 0)
    overview = Overview(
        namespace=link.settings.namespace,
        workers=now.ready,
        starting=len(now.workers) - now.ready,
        suspended=now.suspended,
        paused=now.paused,
        stalled=[group.name for group in now.groups if group.stalled],
        dead_letters=now.dead_letters,
        backlog=backlog_of(now),
        oldest_seconds=max(queue.oldest_seconds for queue in now.queues.values()),
        models=models,
        model=model,
        points=[_point(model, sample) for sample in samples],
        mix=mix.most_common(),
        unsure=unsure,
        mix_is_recent=mix is recent,
    )
    if head := link.store.find(model):
        overview.examples = head.state.examples
        known = [label.name for label in head.state.generation.labels if label.examples]
        overview.labels = head.options.locked_labels or known
        if hits := link.store.live_hits(head.state).get(""):
            overview.accuracy, overview.accuracy_sample = _share(hits), len(hits)
            ends = range(1, len(hits) + 1)
            overview.accuracy_trend = [_share(hits[max(0, end - _ROLLING) : end]) for end in ends]
    return overview


def _mix(model: str, *classified: Counts) -> Counter[str]:
    """Unsure answers come under the empty label."""
    mix = Counter[str]()
    counts = chain.from_iterable(each.items() for each in classified)
    for (owner, status, label), count in counts:
        if owner == model and status != "error":
            mix[label if status == "ok" else ""] += count
    return mix


def _point(model: str, sample: Sample) -> Point:
    mix = _mix(model, sample.classified)
    return Point(
        sample.time,
        mix.total() / sample.seconds,
        mix[""] / sample.seconds,
        sample.latency_quantile(0.5),
        sample.latency_quantile(0.99),
        sample.backlog,
    )


def _share(hits: str) -> float:
    return round(hits.count("1") / len(hits), 4)
