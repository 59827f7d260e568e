"""bayesq beside hand-built pipelines, against the same Redis."""

import itertools
import statistics
import time
from contextlib import ExitStack
from functools import partial

from redis import Redis

from benchmarks import peer_models, peer_services
from benchmarks.common import (
    Fresh,
    about,
    count,
    meanwhile,
    percentile,
    rates,
    redis_cpu,
    row,
    seconds,
    table,
)
from tests.harness import data_set

SIZES = {"banking77": 200_000, "thucnews_titles": 200_000, "20news": 15_000}
_PEER_BATCHES = (100, 300, 1000, 3000)


def batches(service):
    table(
        "`classify_many`, texts/s",
        "bayesq",
        "fastText",
        "scikit-learn",
        "ratio to the faster",
        "Redis CPU, µs a text",
    )
    ratios = []
    for name, size in SIZES.items():
        rows, fresh, client = data_set(name, "train"), Fresh(name), service.client(name)
        # Training longer would not change what a prediction costs.
        models = {
            "fastText": peer_models.FastText(name, rows, epochs=3),
            "scikit-learn": peer_models.tfidf_bayes(name, rows),
        }
        with ExitStack() as stack:
            contenders = {"bayesq": lambda texts, client=client: count(client.classify_many(texts))}
            for peer, model in models.items():
                pipeline = stack.enter_context(peer_services.streams_pipeline(service.url, model))
                options = {batch: partial(_through, pipeline, batch) for batch in _PEER_BATCHES}
                trial = rates(
                    options, lambda _, fresh=fresh, size=size: fresh.texts(size // 5), rounds=1
                )
                contenders[peer] = options[max(trial, key=trial.get)]
            found = rates(contenders, lambda _, fresh=fresh, size=size: fresh.texts(size))
        texts, before = fresh.texts(size), redis_cpu(service)
        contenders["bayesq"](texts)
        cpu = 1e6 * (redis_cpu(service) - before) / size
        ratios.append(found["bayesq"] / max(found[peer] for peer in models))
        row(name, *map(about, found.values()), f"{ratios[-1]:.2f}", about(cpu))
    row("geometric mean", "", "", "", f"{statistics.geometric_mean(ratios):.2f}", "")


def _through(pipeline, batch, texts):
    return count(pipeline(texts, batch))


def single_texts(service):
    name, redis = "banking77", Redis.from_url(service.url, protocol=2)
    fresh, client = Fresh(name), service.client(name)
    model = peer_models.tfidf_bayes(name, data_set(name, "train"))
    with peer_services.job_per_text(service.url, model) as queue:
        contenders = {
            "bayesq": partial(plain_xadd, service, redis, name),
            "RQ": partial(peer_services.run_jobs, queue),
        }
        found = rates(contenders, lambda who: fresh.texts(50_000 if who == "bayesq" else 1000))
        ours, theirs = [], []
        for _ in range(10):
            ours += [1000 * seconds(client.classify, text) for text in fresh.texts(300)]
            theirs += [1000 * seconds(_one_job, queue, text) for text in fresh.texts(100)]
    texts, before = fresh.texts(50_000), redis_cpu(service)
    contenders["bayesq"](texts)
    cpu = 1e6 * (redis_cpu(service) - before) / len(texts)
    table("single texts", "bayesq", "an RQ job a text", "ratio")
    row(
        "a backlog of plain XADDs, texts/s",
        *map(about, found.values()),
        about(found["bayesq"] / found["RQ"]),
    )
    row("Redis CPU for those, µs a text", about(cpu), "", "")
    for what, share in ("median", 0.5), ("p99", 0.99):
        times = percentile(ours, share), percentile(theirs, share)
        row(f"round trip when idle, {what}, ms", *map(about, times), about(times[1] / times[0]))


def plain_xadd(service, redis, model, texts):
    inbox, results = f"{service.prefix}inbox", f"{service.prefix}results"
    last = next((id for id, _ in redis.xrevrange(results, count=1)), "0")
    for start in range(0, len(texts), 1000):
        pipeline = redis.pipeline(transaction=False)
        for text in texts[start : start + 1000]:
            pipeline.xadd(inbox, {"model": model, "text": text})
        pipeline.execute()
    answers = []
    while len(answers) < len(texts):
        [(_, entries)] = redis.xread({results: last}, count=1000, block=4000)
        answers += [
            (fields[b"label"].decode(), float(fields[b"confidence"])) for _, fields in entries
        ]
        last = entries[-1][0]


def _one_job(queue, text):
    return queue.enqueue(peer_services.classify_one, text).latest_result(timeout=4).return_value


def learning(service):
    rows, redis, found = data_set("banking77", "train"), Redis.from_url(service.url), ([], [])
    for round in range(5):
        client = service.client(f"learning-{round}")
        found[0].append(len(rows) / seconds(client.feedback_many, rows))
        client.operate("delete")  # or its tuning would run during the peer's turn
        found[1].append(len(rows) / seconds(peer_services.learn_by_transactions, redis, rows))
    ours, theirs = map(statistics.median, found)
    table("learning banking77", "bayesq", "a transaction an example", "ratio")
    row("`feedback_many`, examples/s", about(ours), about(theirs), f"{ours / theirs:.2f}")


def interference(service):
    table("under other load", "figure")
    fresh, client, found = Fresh("20news"), service.client("20news"), ([], [])

    def teach(examples, stop):
        started = time.monotonic()
        for sent, example in enumerate(examples):
            if stop.wait(max(0, started + sent / 100 - time.monotonic())):
                return
            client.feedback(example["label"], text=example["text"], wait=False)

    def rate(texts):
        return len(texts) / seconds(count, client.classify_many(texts))

    for _ in range(9):
        found[0].append(rate(fresh.texts(40_000)))
        texts = fresh.texts(40_000)
        with meanwhile(partial(teach, fresh.examples(1000))):
            found[1].append(rate(texts))
        service.drain()
    alone, taught = map(statistics.median, found)
    row(
        "20news with 100 pieces of feedback a second, over itself without",
        f"{taught / alone:.2f} ({about(taught)} of {about(alone)} texts/s)",
    )

    fresh, client, times = Fresh("banking77"), service.client("banking77"), []
    backlog, probes = fresh.texts(1_000_000), fresh.texts(5000)
    service.redis.set("rq:suspended", 1)
    client.submit_many(backlog, reply_to="bulk")
    service.redis.delete("rq:suspended")
    client.classify(probes.pop())  # returns once the worker has resumed
    for text in itertools.takewhile(lambda _: service.redis.xlen(f"{service.prefix}bulk"), probes):
        times.append(1000 * seconds(client.classify, text))
    row(
        f"one `classify` while a million bulk texts drain, ms ({len(times)} calls)",
        f"median {about(percentile(times, 0.5))}, p99 {about(percentile(times, 0.99))}",
    )
