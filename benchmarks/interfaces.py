"""Every other way in, on small and large inputs, and how long things take to start."""

import asyncio
import csv
import itertools
import statistics
import subprocess
import sys
import time
from functools import partial

from prometheus_client import CollectorRegistry, generate_latest
from rq import Queue
from rq.serializers import JSONSerializer

from bayesq.admin.metrics import ServiceCollector
from bayesq.producer import AsyncClient
from benchmarks.common import Fresh, about, count, resident_megabytes, row, seconds, table
from tests.harness import DATA

NAME, SMALL, LARGE = "banking77", 100, 500_000
_numbers = itertools.count()


def every_path(service):
    client = service.client(NAME)
    queue = Queue(service.name, connection=service.redis, serializer=JSONSerializer)

    def submit_and_read(texts):
        stream = f"run-{next(_numbers)}"
        client.submit_many(
            texts, ids=(f"{stream}-{at}" for at in range(len(texts))), reply_to=stream
        )
        count(itertools.islice(client.results("bench", reply_to=stream), len(texts)))

    async def in_asyncio(texts):
        async with AsyncClient(model=NAME, settings=service.settings) as other:
            async for _ in other.classify_many(texts):
                pass

    def as_jobs(texts):
        parts = (texts[start : start + 5000] for start in range(0, len(texts), 5000))
        for job in [
            queue.enqueue("bayesq.worker.jobs.classify", part, model=NAME) for part in parts
        ]:
            while not job.latest_result(timeout=5):
                pass

    def as_file(examples):
        path = service.folder / "input.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, ["text", "label"])
            writer.writeheader()
            writer.writerows(examples)
        return path

    def command(*arguments):
        return lambda path: service.cli(*arguments, path, "--model", NAME)

    def plain(examples):
        return [example["text"] for example in examples]

    paths = {
        "`classify_many`": (plain, lambda texts: count(client.classify_many(texts))),
        "`AsyncClient.classify_many`": (plain, lambda texts: asyncio.run(in_asyncio(texts))),
        "`submit_many` with ids, then `results`": (plain, submit_and_read),
        "the RQ job, 5,000 texts each": (plain, as_jobs),
        "`classify --file`, CSV": (as_file, command("classify", "--file")),
        "`classify --file --output`, CSV to CSV": (
            as_file,
            command("classify", "--output", service.folder / "out.csv", "--file"),
        ),
        "`evaluate`": (as_file, command("evaluate")),
    }
    table("banking77 through", f"{SMALL} texts, ms", f"{LARGE:,} texts, texts/s")
    for what, (prepare, work) in paths.items():
        fresh = Fresh(NAME)  # one would run out of texts
        small = statistics.median(seconds(work, prepare(fresh.examples(SMALL))) for _ in range(5))
        large = statistics.median(seconds(work, prepare(fresh.examples(LARGE))) for _ in range(3))
        row(what, about(1000 * small), about(LARGE / large))
    _whole_models(service)


def _whole_models(service):
    names, export = ("banking77", "20news"), service.folder / "export.jsonl"
    times = {}
    for name in names:
        copy = f"copy-of-{name}"
        for what, arguments in {
            "`train`, with tuning": ("train", DATA / name / "train.jsonl.gz"),
            "`train` again": ("train", DATA / name / "train.jsonl.gz"),
            "`evaluate`, leave-one-out": ("evaluate",),
            "`model show`": ("model", "show"),
            "`model verify`": ("model", "verify"),
            "`model export`": ("model", "export", export),
            "`model import`": ("model", "import", export, "--yes"),
            "`model delete`": ("model", "delete", "--yes"),
        }.items():
            times.setdefault(what, []).append(seconds(service.cli, *arguments, "--model", copy))
    table("command, seconds", *names)
    for what, values in times.items():
        row(what, *map(about, values))


def start_up(service):
    def median(work):
        return about(statistics.median(seconds(work) for _ in range(7)))

    def restart():
        service.stop_workers()
        started = time.perf_counter()
        service.start_worker(wait=False)
        while not service.redis.zcard(f"{service.prefix}workers"):
            time.sleep(0.01)
        service.client("20news").classify("Which graphics card is the best?")
        return time.perf_counter() - started

    registry = CollectorRegistry()
    registry.register(ServiceCollector(service.store))
    importing = [sys.executable, "-c", "from bayesq.producer import Client"]
    table("start-up and size", "figure")
    row("`bayesq --help`, s", median(partial(service.cli, "--help")))
    row("Python importing the client, s", median(partial(subprocess.run, importing, check=True)))
    row("a scrape of three models, s", median(partial(generate_latest, registry)))
    row(
        "a new worker's first answer from the 20news model, s",
        about(statistics.median(restart() for _ in range(3))),
    )
    count(service.client("20news").classify_many(Fresh("20news").texts(20_000)))
    row(
        "that worker's peak memory after 20,000 texts, MB",
        about(resident_megabytes(service.workers[-1].pid, "VmHWM")),
    )
    state = service.store.metadata("20news").state
    keys = [
        service.store.keys.counts(state.generation.id),
        *service.redis.keys(f"{service.keys.model(state.id)}:*"),
    ]
    row(
        "the 20news model in Redis, MB",
        about(sum(service.redis.memory_usage(key, samples=5000) for key in keys) / 2**20),
    )
