"""What the benchmarks share: a service, fresh texts, timing and tables."""

import platform
import random
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.harness import DATA, Server, Service, data_set

CHINESE = ("thucnews_titles", "smp2017_ecdt", "waimai_10k", "tnews_fewclue")


@contextmanager
def running(appendfsync="everysec", **settings):
    """A server with its append-only file on, and one worker with default settings."""
    if not DATA.is_dir():
        sys.exit("the data sets are missing: set BAYESQ_TEST_DATA (see docs/benchmarks.md)")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, appendonly="yes", appendfsync=appendfsync) as server,
        Service(server.url, folder, **settings) as service,
    ):
        service.start_worker()
        yield service
        print(service.log(), end="", file=sys.stderr)


def train(service, name):
    return service.json("train", DATA / name / "train.jsonl.gz", "--model", name)


class Fresh:
    """Texts that never repeat: one test text's first half joined to another's second half."""

    def __init__(self, name):
        self._rows, self._random, self._given = data_set(name, "test"), random.Random(1), set()
        self._cuts = [_middle(row["text"]) for row in self._rows]

    def examples(self, count):
        found = []
        assert len(self._given) + count < len(self._rows) ** 2 / 2, "too few texts to recombine"
        while len(found) < count:
            a, b = (self._random.randrange(len(self._rows)) for _ in range(2))
            text = self._rows[a]["text"][: self._cuts[a]] + self._rows[b]["text"][self._cuts[b] :]
            if hash(text) not in self._given:
                self._given.add(hash(text))
                found.append({"text": text, "label": self._rows[a]["label"]})
        return found

    def texts(self, count):
        return [example["text"] for example in self.examples(count)]


def _middle(text):
    space = text.find(" ", len(text) // 2)
    return space if space > 0 else len(text) // 2


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def rates(contenders, supply, rounds=5):
    """Median items a second for each. They take turns, so that drift touches all alike."""
    found = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            items = supply(name)
            found[name].append(len(items) / seconds(work, items))
    return {name: statistics.median(values) for name, values in found.items()}


@contextmanager
def meanwhile(work):
    """Runs work(stop) in a thread. A fork would slow this process down with page faults."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work, stop)
        try:
            yield
        finally:
            stop.set()
    running.result()


def count(results):
    return sum(1 for _ in results)


def percentile(values, share):
    return sorted(values)[min(int(share * len(values)), len(values) - 1)]


def resident_megabytes(pid, field="VmRSS"):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def redis_cpu(service):
    info = service.redis.info("cpu")
    return info["used_cpu_sys"] + info["used_cpu_user"]


def describe_machine(service):
    info = service.redis.info("server")
    server = (
        f"Valkey {info['valkey_version']}"
        if "valkey_version" in info
        else f"Redis {info['redis_version']}"
    )
    print(f"{platform.platform()}, Python {platform.python_version()}, {server}")


def table(*header):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def about(value):
    """Three significant digits."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"
