"""How long a small model's calls take while the same worker does slow work on a large one."""

import itertools
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.common import about, meanwhile, percentile, row, running, seconds, table
from tests.harness import data_set, samples

_GAP_SECONDS = 0.01


def beside_a_large_model(appendfsync):
    table(
        "while 20news is",
        "that takes, s",
        "`classify`, median ms",
        "worst",
        "`feedback`, median ms",
        "worst",
    )
    with running(appendfsync) as service, tempfile.TemporaryDirectory() as folder:
        small, large = service.client("small"), service.client("large", timeout=None)
        small.feedback_many(samples(), mode="train")
        small.classify("so that it is loaded")
        export, stop_words = Path(folder, "large.jsonl"), Path(folder, "stop.txt")
        stop_words.write_text("subject\n")
        # Five labels become one, so that the rename has a quarter of the examples to move.
        news = [
            each | {"label": "comp" if each["label"].startswith("comp.") else each["label"]}
            for each in data_set("20news", "train")
        ]

        def command(*arguments):
            service.cli("model", *arguments, "--model", "large")

        def imported():
            command("import", export, "--yes")
            large.classify("the new copy is loaded")

        work = {
            "left alone": lambda: time.sleep(3),
            "learned": lambda: large.feedback_many(news, mode="train"),
            "loaded": lambda: large.classify("space shuttle"),
            "tuned": lambda: command("tune"),
            "renamed": lambda: large.operate("rename", old="comp", new="computers"),
            "exported": lambda: command("export", export),
            "imported": imported,
            "rebuilt with stop words": lambda: command("set", "--stop-words", stop_words),
            "rebuilt as `classic`": lambda: command("set", "--preset", "classic"),
            "deleted": lambda: large.operate("delete"),
        }
        for doing, action in work.items():
            with _probing(small) as (classifying, teaching):
                took = seconds(action)
            row(doing, about(took), *_spread(classifying), *_spread(teaching))


@contextmanager
def _probing(client):
    """Gives the milliseconds that each `classify` and each `feedback` took inside the block."""
    numbers, times = itertools.count(), ([], [])

    def probe(call, found):
        def repeat(stop):
            while not stop.wait(_GAP_SECONDS):
                found.append(1000 * seconds(call, f"refund order {next(numbers)}"))

        return meanwhile(repeat)

    def teach(text):
        client.feedback("billing", text=text, id="probe")

    with probe(client.classify, times[0]), probe(teach, times[1]):
        time.sleep(5 * _GAP_SECONDS)
        yield times
        time.sleep(20 * _GAP_SECONDS)


def _spread(times):
    return about(percentile(times, 0.5)), about(max(times))
