"""How well small models tell their own texts from others. Part of `make accuracy`."""

import random
import statistics
from collections import defaultdict

from bayesq.admin.waiting import until_tuned
from benchmarks.common import row, running, table
from tests.harness import data_set, samples
from tests.service.helpers import new_model

_MODELS, _LABELS, _EXAMPLES = 100, 4, 20


def measure(service):
    table("small models, %", "own texts `ok` and right", "other texts `ok`")
    for name in "clinc150", "smp2017_ecdt":
        by_label = defaultdict(list)
        for example in data_set(name, "train"):
            by_label[example["label"]].append(example)
        tests = data_set(name, "test")
        draws = [_try(service, _draw(by_label, seed), tests) for seed in range(_MODELS)]
        row(name, *(f"{100 * statistics.mean(side):.1f}" for side in zip(*draws, strict=True)))
    answers = _answers(service, samples(), data_set("clinc150", "oos_test"))
    share = statistics.mean(answer.status == "ok" for answer in answers)
    row("the README's, on clinc150's out-of-scope texts", "", f"{100 * share:.1f}")


def _draw(by_label, seed):
    chance = random.Random(seed)
    large = sorted(label for label, examples in by_label.items() if len(examples) >= _EXAMPLES)
    labels = chance.sample(large, _LABELS)
    return [example for label in labels for example in chance.sample(by_label[label], _EXAMPLES)]


def _try(service, examples, tests):
    labels, own, others = {example["label"] for example in examples}, [], []
    for test, answer in zip(tests, _answers(service, examples, tests), strict=True):
        if test["label"] in labels:
            own.append((answer.status, answer.label) == ("ok", test["label"]))
        else:
            others.append(answer.status == "ok")
    return statistics.mean(own), statistics.mean(others)


def _answers(service, examples, tests):
    client = new_model(service, examples)
    until_tuned(service.store, client.model)
    return list(client.classify_many((test["text"] for test in tests), dry=True))


if __name__ == "__main__":
    with running() as service:
        measure(service)
