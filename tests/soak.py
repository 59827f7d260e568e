"""Runs every kind of traffic at full speed, and checks that memory levels off and nothing leaks.

Memory is flat if its mean over the last quarter of the run is at most 5% above its mean over the
quarter before, without intake having been paused in either.
"""

import re
import secrets
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from statistics import fmean

import click
from rq import Queue
from rq.serializers import JSONSerializer

from bayesq.model_store.storage import audit
from bayesq.producer import Client
from bayesq.protocol.namespace import Namespace
from tests.harness import Server, Service, eventually, samples
from tests.reliability.checks import leaks, ps
from tests.reliability.workload import Workload

MOST_GROWTH = 0.02
SAMPLES = 120
MB = 1 << 20


def bulk(client, namespace, work):
    return len(list(client.classify_many(work.random.choices(work.texts(200), k=10_000))))


def tickets(client, namespace, work):
    """Submitted with ids, and read by a consumer group."""
    client.submit_many(work.texts(1000))
    client.submit(work.text())
    return sum(1 for _ in client.results("router", timeout=0.02))


def single_texts(client, namespace, work):
    return len([client.classify(text) for text in work.texts(50)])


def raw_entries(client, namespace, work):
    """Each with a reply stream of its own that nobody deletes, and one that is malformed."""
    with namespace.redis.pipeline(transaction=False) as pipeline:
        pipeline.xadd(f"{namespace.keys.prefix}inbox", {"texts": "["})
        for text in work.texts(100):
            reply_to = secrets.token_hex(8)
            pipeline.xadd(f"{namespace.keys.prefix}inbox", {"text": text, "reply_to": reply_to})
        pipeline.execute()
    namespace.redis.xread({f"{namespace.keys.prefix}results:{reply_to}": 0}, block=1000)
    return 101


def feedback(client, namespace, work):
    """New examples into a window, with a relabel, a forget and rejected ones."""
    lessons = [
        {"id": secrets.token_hex(8), "text": text, "label": work.random.choice(work.labels)}
        for text in work.texts(200)
    ]
    client.feedback_many(lessons + [{"text": text} for text in work.texts(100)])
    client.feedback("relabelled", id=lessons[0]["id"])
    client.forget(lessons[1]["id"])
    return 302


def passing_models(client, namespace, work):
    with Client(model=secrets.token_hex(4), settings=namespace.settings) as passing:
        passing.feedback_many(samples())
        passing.classify(work.text())
        passing.operate("delete")
    return 1


def jobs(client, namespace, work):
    queue = Queue(
        namespace.settings.namespace, connection=namespace.redis, serializer=JSONSerializer
    )
    lesson = {"text": work.text(), "label": work.labels[0]}
    queue.enqueue("bayesq.worker.jobs.feedback", **lesson, result_ttl=10)
    job = queue.enqueue("bayesq.worker.jobs.classify", work.texts(20), result_ttl=10)
    assert job.latest_result(timeout=9) or eventually(job.latest_result)
    return 2


TRAFFIC = (bulk, tickets, single_texts, raw_entries, feedback, passing_models, jobs)


def repeat(kind, settings, seconds):
    deadline, done = time.monotonic() + seconds, 0
    namespace, work = Namespace(settings), Workload(kind.__name__)
    with Client(settings=settings) as client:
        while time.monotonic() < deadline:
            done += kind(client, namespace, work)
    return done


def watch(service, seconds):
    """Returns rows of megabytes (Redis, then each worker) and whether intake was paused."""
    rows, started = [], time.monotonic()
    click.echo("seconds   Redis MB   workers MB")
    for at in range(1, SAMPLES + 1):
        # Often, since a rare look would fall in step with trimming and see only its peaks or dips.
        used = [service.redis.info("memory")["used_memory"] / MB]
        while time.monotonic() < started + at * seconds / SAMPLES:
            time.sleep(0.05)
            used.append(service.redis.info("memory")["used_memory"] / MB)
        memory = [fmean(used)]
        memory += [int(ps(worker.pid, "rss") or 0) / 1024 for worker in service.workers]
        rows.append((memory, service.redis.exists(service.keys.learning_paused)))
        if at % (SAMPLES // 20) == 0:
            figures = " ".join(f"{each:10.1f}" for each in memory)
            click.echo(f"{time.monotonic() - started:7.0f} {figures}{' paused' * rows[-1][1]}")
        if at == SAMPLES // 2:
            halfway = sizes_by_kind(service)
    show_growth(halfway, sizes_by_kind(service))
    return rows


def sizes_by_kind(service):
    """Megabytes, by the keys' names less their random parts."""
    sizes, keys = Counter(), list(service.redis.scan_iter(count=5000))
    with service.redis.pipeline(transaction=False) as pipeline:
        for key in keys:
            pipeline.memory_usage(key)
        for key, size in zip(keys, pipeline.execute(), strict=True):
            kind = re.sub(r"[0-9a-f-]{14,}", "*", key.decode().removeprefix(service.prefix))
            sizes[kind] += (size or 0) / MB
    return sizes


def show_growth(halfway, last):
    click.echo("keys: MB halfway, and at the end")
    for kind, size in last.most_common(14):
        click.echo(f"  {kind}: {halfway[kind]:.1f}, {size:.1f}")


def judge(service, rows):
    third, last = rows[SAMPLES // 2 : -SAMPLES // 4], rows[-SAMPLES // 4 :]
    for at, name in enumerate(["Redis", *(f"worker {each.name}" for each in service.workers)]):
        before, after = (fmean(memory[at] for memory, _ in part) for part in (third, last))
        click.echo(f"{name}: {before:.1f} MB in the third quarter, {after:.1f} MB in the last")
        if after > (1 + MOST_GROWTH) * before:
            yield f"the memory of {name} is still growing"
    click.echo(f"Redis at its peak: {service.redis.info('memory')['used_memory_peak'] / MB:.1f} MB")
    if any(paused for _, paused in third + last):
        yield "intake was paused: the budgets alone did not bound memory"
    if any(worker.poll() is not None for worker in service.workers):
        yield "a worker died"
    service.drain()
    eventually(lambda: not service.redis.llen(f"rq:queue:{service.name}"))
    service.stop_workers()
    yield from (f"no owner and no expiry: {leak}" for leak in leaks(service))
    yield from (line for line in service.log().splitlines() if " ERROR " in line)
    if not audit.verify(service.store, "default"):
        yield "the counts differ from the stored examples"


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--seconds", default=600)
@click.option("--maxmemory", default=512, help="In MB. The budgets follow from it.")
@click.option("--workers", default=2)
def main(seconds, maxmemory, workers):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        server = stack.enter_context(Server(folder, maxmemory=maxmemory * MB))
        service = stack.enter_context(Service(server.url, folder))
        for _ in range(workers):
            service.start_worker()
        service.client().operate("set", options={"window": 5000})
        service.client().feedback_many(samples())
        with ProcessPoolExecutor(len(TRAFFIC), get_context("spawn")) as pool:
            running = [pool.submit(repeat, kind, service.settings, seconds) for kind in TRAFFIC]
            rows = watch(service, seconds)
        for kind, each in zip(TRAFFIC, running, strict=True):
            click.echo(f"{kind.__name__.replace('_', ' ')}: {each.result():,}")
        problems = list(judge(service, rows))
    click.echo("\n".join(f"FAILED: {problem}" for problem in problems[:20]) or "Passed.")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
