"""Everything that the console shows but the review queue."""

from collections import Counter
from itertools import chain

from msgspec import Struct

from bayesq.admin import health
from bayesq.admin.problems import Problem, problems
from bayesq.admin.traffic import Counts, Sample, Traffic
from bayesq.model_store.storage.store import Store
from bayesq.protocol.wire.fields import DEFAULT_MODEL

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
    problems: list[Problem]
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


def look(store: Store, traffic: Traffic, wanted: str) -> Overview:
    """Shows another model where the wanted one does not exist."""
    now, models, samples = health.look(store.namespace), store.names(), traffic.recent()
    model = next((name for name in (wanted, DEFAULT_MODEL) if name in models), None)
    model = model or min(models, default=DEFAULT_MODEL)
    recent = _mix(model, *(sample.classified for sample in samples))
    mix = recent or _mix(model, traffic.totals)
    unsure = mix.pop("", 0)
    overview = Overview(
        namespace=store.namespace.settings.namespace,
        workers=now.ready,
        starting=len(now.workers) - now.ready,
        suspended=now.suspended,
        problems=problems(now),
        backlog=now.backlog,
        oldest_seconds=max(queue.oldest_seconds for queue in now.queues.values()),
        models=models,
        model=model,
        points=[_point(model, sample) for sample in samples],
        mix=mix.most_common(),
        unsure=unsure,
        mix_is_recent=mix is recent,
    )
    if metadata := store.find(model):
        overview.examples = metadata.state.examples
        options, retired = metadata.options, set(metadata.options.retired_labels)
        known = [label.name for label in metadata.state.generation.labels if label.examples]
        labels = options.locked_labels or dict.fromkeys([*options.declared_labels, *known])
        overview.labels = [label for label in labels if label not in retired]
        live, _ = store.live_accuracy(metadata.state)
        overview.accuracy, overview.accuracy_sample = live.share, live.sample_size
        overview.accuracy_trend = live.trend(_ROLLING)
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
