"""Prometheus metrics. All of them are read from Redis, so every `serve` gives the same."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from bayesq.admin import health
from bayesq.model_store.storage.store import Store
from bayesq.protocol.counters import (
    BATCH,
    CLASSIFIED,
    CONFIDENCE,
    DEAD,
    LATENCY,
    LEARNED,
    MAX_METRIC_LABELS,
    RETRIES,
    Histogram,
    read_counters,
)
from bayesq.protocol.keys import INBOX, QUEUES

Samples = Mapping[Any, float]  # by a tuple of label values


class ServiceCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store, self._namespace = store, store.namespace

    def collect(self) -> Iterator[Metric]:
        yield from self._counters()
        yield from self._health()
        yield from self._models()

    def _counters(self) -> Iterator[Metric]:
        counters = read_counters(self._namespace)
        # These exist from the start, or an alert on their increase would miss the first event.
        zeros = {(queue,): 0 for queue in QUEUES}
        rejections = {(model, "rejected"): 0 for model in ("", *self._store.names())}
        yield _counter(
            "classified", "Texts answered.", "model status label", counters[CLASSIFIED.name]
        )
        yield _counter(
            "feedback",
            "Pieces of feedback served.",
            "model outcome",
            rejections | counters[LEARNED.name],
        )
        yield _counter(
            "retries",
            "Repeated requests that were dropped.",
            "queue",
            zeros | counters[RETRIES.name],
        )
        yield _counter(
            "dead_lettered",
            "Texts set aside as dead letters.",
            "queue",
            zeros | counters[DEAD.name],
        )
        latency = counters[LATENCY.name]
        inbox = {key: count for key, count in latency.items() if key[0] == INBOX}
        yield _histogram(
            "latency_seconds", "From queued to answered, for each text.", LATENCY, latency
        )
        yield _histogram("inbox_latency_seconds", "The same, without bulk.", LATENCY, inbox)
        yield _histogram("batch_size", "Texts scored in one pass.", BATCH, counters[BATCH.name])
        yield _histogram(
            "confidence", "Confidence of answers.", CONFIDENCE, counters[CONFIDENCE.name], "model"
        )

    def _health(self) -> Iterator[Metric]:
        now = health.look(self._namespace)
        queues, lags = now.queues.items(), [worker.sync_lag for worker in now.workers]
        groups = {(group.reply_to, group.name): group for group in now.groups}
        for name, meaning, value in (
            ("workers", "Workers that are alive and ready.", now.ready),
            ("suspended", "Whether RQ's workers are suspended.", now.suspended),
            ("paused", "Whether learning is paused, and perhaps intake too.", bool(now.paused)),
            (
                "sync_lag_seconds",
                "The longest that a worker just took to catch up with a model.",
                max(lags, default=0),
            ),
            ("dead_letters", "Dead letters kept.", now.dead_letters),
            ("rejected_feedback", "Rejected feedback kept.", now.rejected),
            ("redis_memory_bytes", "Memory that Redis uses.", now.used_memory),
            ("redis_max_memory_bytes", "Redis's maxmemory, or 0.", now.max_memory),
        ):
            yield _gauge(name, meaning, "", {(): value})
        backlog = {(name,): queue.backlog for name, queue in queues} | {("jobs",): now.jobs}
        yield _gauge("backlog", "Entries not yet served.", "queue", backlog)
        yield _gauge(
            "oldest_waiting_seconds",
            "Age of the oldest entry not yet served.",
            "queue",
            {(name,): queue.oldest_seconds for name, queue in queues},
        )
        yield _gauge(
            "retention_window_seconds",
            "How far back classified texts are kept, for the model with the least.",
            "queue",
            {(name,): kept.window_seconds for name, kept in now.retention.items()},
        )
        yield _gauge(
            "retention_shortened",
            "Whether the byte budget cuts some model's retention short.",
            "queue",
            {(name,): kept.shortest_for is not None for name, kept in now.retention.items()},
        )
        yield _gauge(
            "group_lag",
            "Answers that a consumer group has yet to acknowledge.",
            "reply_to group",
            {key: group.unacknowledged for key, group in groups.items()},
        )
        yield _gauge(
            "group_stalled",
            "Whether a consumer group holds its stream over budget.",
            "reply_to group",
            {key: group.stalled for key, group in groups.items()},
        )

    def _models(self) -> Iterator[Metric]:
        store = self._store
        values = defaultdict[str, dict[tuple[str, ...], float]](dict)
        for metadata in store.all_metadata():
            model, generation = (metadata.name,), metadata.state.generation
            values["examples"][model] = metadata.state.examples
            values["labels"][model] = len(generation.sizes())
            values["cells"][model] = store.cell_count(generation)
            overall, by_label = store.live_accuracy(metadata.state)
            if overall.share is not None:
                values["accuracy"][model], values["sample"][model] = (
                    overall.share,
                    overall.sample_size,
                )
            for label, live in sorted(by_label.items())[:MAX_METRIC_LABELS]:
                values["label"][*model, label] = live.share or 0
        yield _gauge("model_examples", "Examples learned.", "model", values["examples"])
        yield _gauge("model_labels", "Labels with an example.", "model", values["labels"])
        yield _gauge("model_cells", "Counts stored in Redis.", "model", values["cells"])
        yield _gauge(
            "live_accuracy",
            "Share of recent feedback that the model already had right.",
            "model",
            values["accuracy"],
        )
        yield _gauge(
            "live_label_accuracy",
            "The same, by the label that the feedback gave.",
            "model label",
            values["label"],
        )
        yield _gauge(
            "live_sample_size",
            "Pieces of feedback behind the live accuracy.",
            "model",
            values["sample"],
        )


def _counter(name: str, meaning: str, labels: str, samples: Samples) -> Metric:
    return _filled(CounterMetricFamily(f"bayesq_{name}", meaning, labels=labels.split()), samples)


def _gauge(name: str, meaning: str, labels: str, samples: Samples) -> Metric:
    return _filled(GaugeMetricFamily(f"bayesq_{name}", meaning, labels=labels.split()), samples)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, samples: Samples) -> Metric:
    for labels, value in sorted(samples.items()):
        family.add_metric(labels, float(value))
    return family


def _histogram(name: str, meaning: str, kind: Histogram, samples: Samples, by: str = "") -> Metric:
    """Adds up the stored histograms of all owners, unless `by` names the owner's label."""
    merged = defaultdict[tuple[str, ...], Counter[str]](Counter, {} if by else {(): Counter()})
    for (owner, bucket), count in samples.items():
        merged[(owner,) if by else ()][bucket] += int(count)
    family = HistogramMetricFamily(f"bayesq_{name}", meaning, labels=by.split())
    bounds = [*(str(float(bound)) for bound in kind.bounds), "+Inf"]
    for labels, counts in sorted(merged.items()):
        totals = accumulate(counts[str(bucket)] for bucket in range(len(bounds)))
        family.add_metric(
            labels, list(zip(bounds, totals, strict=True)), counts["sum"] / kind.units
        )
    return family
