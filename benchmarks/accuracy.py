"""`make accuracy`: bayesq through its own commands, beside scikit-learn and fastText."""

import statistics

from benchmarks import familiarity, peer_models, tickets
from benchmarks.common import CHINESE, row, running, table, train
from tests.harness import DATA, data_set

SETS = ("20news", "banking77", "clinc150", "trec50", *CHINESE)
PEERS = {
    "scikit-learn MultinomialNB": peer_models.plain_bayes,
    "fastText": peer_models.FastText,
    "scikit-learn LinearSVC": peer_models.linear_svm,
}


def main():
    with running() as service:
        reports = [_evaluate_trained(service, name) for name in SETS]
        table("accuracy, %", *SETS, "mean")
        _figures("bayesq", [100 * report["accuracy"] for report in reports])
        for peer, make in PEERS.items():
            _figures(peer, [100 * _accuracy(make, name) for name in SETS])
        table("bayesq", *SETS, "mean")
        _figures("calibration error", [report["ece"] for report in reports], digits=3)
        _figures("unsure, %", [100 * report["unsure_rate"] for report in reports])
        _figures("right when sure, %", [100 * report["sure_precision"] for report in reports])
        tickets.measure(service)
        _thresholds(service, reports[SETS.index("clinc150")])
        familiarity.measure(service)


def _evaluate(service, name, part="test"):
    return service.json("evaluate", DATA / name / f"{part}.jsonl.gz", "--model", name)


def _evaluate_trained(service, name):
    train(service, name)
    return _evaluate(service, name)


def _accuracy(make, name):
    tests = data_set(name, "test")
    labels, _ = make(name, data_set(name, "train"))([test["text"] for test in tests])
    return statistics.mean(
        label == test["label"] for label, test in zip(labels, tests, strict=True)
    )


def _figures(title, values, digits=1):
    row(
        title,
        *(f"{value:.{digits}f}" for value in values),
        f"{statistics.mean(values):.{max(digits, 2)}f}",
    )


def _thresholds(service, clinc):
    table("thresholds", "%")
    row(
        "clinc150: out-of-scope texts that are unsure",
        f"{100 * _evaluate(service, 'clinc150', 'oos_test')['unsure_rate']:.1f}",
    )
    row(
        "clinc150: in-scope texts that are ok and right",
        f"{100 * (1 - clinc['unsure_rate']) * clinc['sure_precision']:.1f}",
    )
    for name in "banking77", "clinc150":
        service.cli("model", "set", "--target-precision", 0.95, "--model", name)
        report = _evaluate(service, name)
        right, answered = 100 * report["sure_precision"], 100 * (1 - report["unsure_rate"])
        figures = f"{right:.1f} right, of the {answered:.1f} answered"
        row(f"{name} with `--target-precision 0.95`", figures)


if __name__ == "__main__":
    main()
