"""Accuracy on texts as a help desk gets them. Run alone: `python -m benchmarks.tickets`."""

import random
import re
import statistics
import time

from opencc import OpenCC

from benchmarks.common import CHINESE, row, running, table, train
from tests.harness import data_set
from tests.wrappings import KINDS, WRAPPINGS, wrap_all

_SEEN, _JUDGED = 100, 3000  # tickets
_SETTLING_SECONDS = 1.5  # for the worker to look at them


def measure(service):
    """Needs the sets' models, trained on clean texts."""
    _wrapped(service)
    _folded(service)
    _subjects(service)
    _corrections(service)


def _tests(name):
    tests = data_set(name, "test")
    return random.Random(0).sample(tests, min(len(tests), _JUDGED))


def _accuracy(client, tests, texts):
    results = client.classify_many(texts, dry=True)
    return 100 * statistics.mean(r.label == t["label"] for r, t in zip(results, tests, strict=True))


def _wrapped(service):
    table(
        "accuracy, %", "clean", "wrappings", "worst at first", f"after {_SEEN}", "and a correction"
    )
    for name in "banking77", "thucnews_titles", "smp2017_ecdt":
        client, tests = service.client(name), _tests(name)
        texts, language = (
            [each["text"] for each in tests],
            "chinese" if name in CHINESE else "english",
        )
        seen = random.Random(1).sample(data_set(name, "train"), _SEEN + 1)
        clean = _accuracy(client, tests, texts)
        for kind in KINDS:
            ways = WRAPPINGS[language][kind]
            found = [_in_wrapping(service, client, tests, seen, language, kind, w) for w in ways]
            worst = (f"{min(column):.1f}" for column in zip(*found, strict=True))
            row(f"{name}, {kind}", f"{clean:.1f}", len(ways), *worst)
        client.operate("set", options={"boilerplate": []})


def _in_wrapping(service, client, tests, seen, *way):
    texts = wrap_all([each["text"] for each in tests], *way)
    corrected, *traffic = wrap_all([each["text"] for each in seen], *way)
    client.operate("set", options={"boilerplate": []})
    first = _accuracy(client, tests, texts)
    ids = [client.classify(text).id for text in traffic]
    time.sleep(_SETTLING_SECONDS)
    settled = _accuracy(client, tests, texts)
    client.feedback(seen[0]["label"], text=corrected, id="correction")
    last = _accuracy(client, tests, texts)
    for id in "correction", *ids:
        client.forget(id)
    return first, settled, last


def _folded(service):
    chance, accented = random.Random(0), dict(zip("aeiouc", "áéïöùç", strict=True))

    def scattered(change):
        return lambda text: "".join(change(c) if chance.random() < 0.2 else c for c in text)

    changes = {
        "banking77": {
            "invisible characters": scattered(lambda c: c + chance.choice("\xad\u200b\u2060")),
            "accents": scattered(lambda c: accented.get(c, c)),
        },
        "thucnews_titles": {
            "Taiwan's script": OpenCC("s2tw").convert,
            "Hong Kong's script": OpenCC("s2hk").convert,
        },
    }
    table("accuracy, %", "clean", "changed")
    for name, ways in changes.items():
        client, tests = service.client(name), _tests(name)
        clean = _accuracy(client, tests, [each["text"] for each in tests])
        for title, change in ways.items():
            changed = _accuracy(client, tests, [change(each["text"]) for each in tests])
            row(f"{name} with {title}", f"{clean:.1f}", f"{changed:.1f}")


def _with_subject(example):
    subject = re.search(r"(?m)^Subject: (.*)\n", example["text"])
    text = example["text"].replace(subject[0], "", 1)
    return example | {"text": text, "fields": {"subject": subject[1]}}


def _subjects(service):
    tests = data_set("20news", "test")
    split = [*map(_with_subject, tests)]
    examples = [*map(_with_subject, data_set("20news", "train"))]
    bodies = [each["text"] for each in split]
    fielded, bare = service.client("subjects"), service.client("no subjects")
    fielded.feedback_many(examples, mode="train")
    bare.feedback_many((each | {"fields": None} for each in examples), mode="train")
    for client in fielded, bare:
        service.cli("model", "tune", "--model", client.model)
    table("20news's subject", "accuracy, %", "unsure, %")
    for title, client, texts in (
        ("in the text", service.client("20news"), [each["text"] for each in tests]),
        ("as a field", fielded, split),
        ("as a field in training only", fielded, bodies),
        ("left out", bare, bodies),
    ):
        unsure = statistics.mean(r.status != "ok" for r in client.classify_many(texts, dry=True))
        row(title, f"{_accuracy(client, tests, texts):.1f}", f"{100 * unsure:.1f}")
    for client in fielded, bare:
        client.operate("delete")


def _corrections(service):
    client, tests = service.client("banking77"), data_set("banking77", "test")
    answers = list(client.classify_many((each["text"] for each in tests), dry=True))
    wrong = [each for each, r in zip(tests, answers, strict=True) if r.label != each["label"]]
    obeyed = 0
    for each in wrong:
        client.feedback(each["label"], text=each["text"], source="benchmark")
        result = client.classify(each["text"])
        obeyed += (result.label, result.status) == (each["label"], "ok")
    client.operate("revert", source="benchmark")
    table("banking77's wrong answers", "that are right and ok after their correction")
    row(len(wrong), obeyed)


if __name__ == "__main__":
    with running() as service:
        for name in "banking77", "thucnews_titles", "smp2017_ecdt", "20news":
            train(service, name)
        measure(service)
