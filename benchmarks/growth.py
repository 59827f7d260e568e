"""How costs grow from the usual size to ten times that."""

import itertools
import random
import statistics

from benchmarks.common import Fresh, about, count, resident_megabytes, row, running, seconds, table


def _with_new_words(name, size, labels=None):
    """Recombined texts would stop bringing new words, so one word in twenty is made up."""
    fresh, chance = Fresh(name), random.Random(2)
    for example in itertools.chain.from_iterable(fresh.examples(1000) for _ in range(size // 1000)):
        words = example["text"].split(" ")
        for at in chance.sample(range(len(words)), (len(words) + chance.randrange(20)) // 20):
            words[at] = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=7))
        label = f"{example['label']}-{chance.randrange(labels)}" if labels else example["label"]
        yield {"text": " ".join(words), "label": label}


# name: (data set, models, examples in each, variants of each label)
CASES = {
    "10,000 long examples": ("20news", 1, 10_000, None),
    "100,000 long examples": ("20news", 1, 100_000, None),
    "100,000 short examples": ("banking77", 1, 100_000, None),
    "1,000,000 short examples": ("banking77", 1, 1_000_000, None),
    "100,000 short, 1,001 labels": ("banking77", 1, 100_000, 13),
    "10 models of 2,000": ("banking77", 10, 2000, None),
    "100 models of 2,000": ("banking77", 100, 2000, None),
}


def tenfold(appendfsync):
    table(
        "size",
        "learning, s",
        "load, s",
        "texts/s",
        "one feedback, ms",
        "Redis, MB",
        "worker, MB",
        "longest Redis call, ms",
    )
    for case, (name, models, size, labels) in CASES.items():
        with running(appendfsync) as service:
            row(
                case,
                *map(
                    about,
                    _measure(service, name, models, list(_with_new_words(name, size, labels))),
                ),
            )


def _measure(service, name, models, examples):
    clients, fresh = (
        [service.client(f"model-{at}", timeout=None) for at in range(models)],
        Fresh(name),
    )
    service.redis.config_set("slowlog-log-slower-than", 1000)
    service.redis.config_set("slowlog-max-len", 1_000_000)
    learning = seconds(lambda: [client.feedback_many(examples, mode="train") for client in clients])
    for client in clients:
        service.cli("model", "tune", "--model", client.model)
    in_redis = service.redis.info("memory")["used_memory"] / 2**20
    service.stop_workers()
    worker = service.start_worker()
    load = seconds(lambda: [client.classify("one more text") for client in clients])
    texts = fresh.texts(min(len(examples), 20_000))
    rate = len(texts) / seconds(count, clients[0].classify_many(texts))
    feedback = [
        seconds(lambda label=example["label"], text=text: clients[0].feedback(label, text=text))
        for example, text in zip(examples, fresh.texts(200), strict=False)
    ]
    longest = max(call["duration"] for call in service.redis.slowlog_get(1_000_000)) / 1000
    return (
        learning,
        load,
        rate,
        1000 * statistics.median(feedback),
        in_redis,
        resident_megabytes(worker.pid),
        longest,
    )
