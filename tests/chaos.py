"""Pushes texts and feedback through workers under faults, then audits every answer and count.

The seed fixes the work and the kinds of fault. Each fault waits for a moment when a worker holds
work, so the instant at which it lands differs from run to run.
"""

import json
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import click
import redis

from bayesq.model_store.storage import audit
from bayesq.protocol.presence import live_workers
from tests.harness import Server, Service, eventually
from tests.reliability import preludes
from tests.reliability.checks import answers, counted, holders, leaks, wait_until_frozen
from tests.reliability.proxy import Proxy
from tests.reliability.tickets import NearMaxmemory, Tickets
from tests.reliability.workload import Workload

FAULTS = ("freeze", "kill", "cut", "crash")
PATIENCE = 120  # seconds


class Traffic:
    """Sends texts in each way that there is, and remembers what was accepted."""

    def __init__(self, service, seed):
        self._service, self._client = service, service.client(timeout=PATIENCE)
        self._work = Workload(seed)
        self.submitted, self.returned = [], []

    def send(self, count):
        while count:
            way, most = self._work.random.choice(
                [(self._one, 1)] * 6 + [(self._raw, 50), (self._many, 1500), (self._waiting, 1500)]
            )
            size = min(count, self._work.random.randint(1, most))
            start = len(self.submitted) + len(self.returned)
            way([f"text-{start + at}" for at in range(size)], self._work.texts(size))
            count -= size

    def _one(self, ids, texts):
        self.submitted.append(self._client.submit(texts[0], ids[0]))

    def _many(self, ids, texts):
        self.submitted += self._client.submit_many(texts, ids)

    def _waiting(self, ids, texts):
        results = list(self._client.classify_many(texts, ids=ids))
        assert [result.id for result in results] == ids
        self.returned += results

    def _raw(self, ids, texts):
        """A producer in another language, which sends twice to be sure."""
        fields = {"ids": json.dumps(ids), "texts": json.dumps(texts), "token": ids[0]}

        def accepted():
            try:
                return self._service.redis.xadd(f"{self._service.prefix}bulk", fields)
            except redis.ConnectionError:
                return False

        for _ in range(2):
            eventually(accepted, PATIENCE)
        self.submitted += ids


class Faults:
    def __init__(self, server, proxy, service, observer, prelude):
        self._server, self._proxy, self._prelude = server, proxy, prelude
        self._service, self._observer = service, observer
        self.landed = Counter()
        self.in_flight = 0

    def start_worker(self):
        self._service.start_worker(self._prelude, wait=False)

    def wait_for_workers(self, count):
        eventually(lambda: len(self._ready()) >= count, PATIENCE)

    def strike(self, kind, chance, is_over):
        """Freezes a worker that holds work, so that the fault is sure to find it in flight."""
        worker = self._catch(chance, is_over, learner=chance.random() < 0.5)
        self.landed[kind] += 1
        if kind == "kill":
            worker.kill()
            worker.wait()
            self._service.workers.remove(worker)
            self.start_worker()
            return
        if kind == "freeze":  # until others have taken its work and moved on
            eventually(lambda: worker.name not in holders(self._observer), PATIENCE)
            time.sleep(0.2 * chance.random())
        elif kind == "cut":
            self._proxy.cut()
            self._proxy.drop_replies(b"EVAL", 10)
        worker.send_signal(signal.SIGCONT)
        if kind == "crash":
            self._server.kill()
            self._server.start()

    def _ready(self):
        for worker in [each for each in self._service.workers if each.poll() is not None]:
            # One that starts while Redis is away leaves it to its supervisor to try again.
            assert worker.returncode == os.EX_TEMPFAIL, self._service.log()
            self._service.workers.remove(worker)
            self.start_worker()
        names = {each.name for each in live_workers(self._observer.namespace) if each.ready}
        return {each.name: each for each in self._service.workers if each.name in names}

    def _catch(self, chance, is_over, *, learner):
        running, observer = eventually(self._ready, PATIENCE), self._observer
        choosy_until = time.monotonic() + 0.1
        while True:
            over, names = is_over(), holders(observer) & running.keys()
            if learner and time.monotonic() < choosy_until:
                names &= {
                    (observer.redis.hget(f"{observer.prefix}learner", "owner") or b"").decode()
                }
            if names or over:
                worker = running[chance.choice(sorted(names or running))]
                worker.send_signal(signal.SIGSTOP)
                wait_until_frozen(worker)
                caught = worker.name in holders(observer)
                if caught or over:
                    self.in_flight += caught
                    return worker
                worker.send_signal(signal.SIGCONT)


def run(folder, *, seed, texts, feedback, faults, workers=3, without_guards=()):
    """Returns figures, and what was found wrong."""
    with ExitStack() as stack:
        server = stack.enter_context(
            Server(folder, appendonly="yes", appendfsync="always", rdbcompression="no")
        )
        proxy = stack.enter_context(Proxy(server.port))
        service = stack.enter_context(Service(proxy.url, folder, worker_timeout=1.0))
        observer = stack.enter_context(Service(server.url, folder, namespace=service.name))
        trouble = Faults(server, proxy, service, observer, preludes.without_guards(*without_guards))
        traffic, lessons = Traffic(service, f"texts {seed}"), Workload(seed, feedback // 8 + 1)
        tickets = Tickets(service, "tickets", seed)
        teacher, started = service.client(timeout=PATIENCE), time.monotonic()
        for _ in range(workers):
            trouble.start_worker()
        trouble.wait_for_workers(workers)
        teacher.operate("set")  # creates the model

        kinds = [FAULTS[at % len(FAULTS)] for at in range(faults)]
        random.Random(seed).shuffle(kinds)
        senders = stack.enter_context(ThreadPoolExecutor(3))
        for at, kind in enumerate(kinds):
            trouble.wait_for_workers(2)
            sending = [
                senders.submit(traffic.send, len(range(at, texts, faults))),
                senders.submit(lessons.teach, teacher, len(range(at, feedback, faults))),
                senders.submit(tickets.send, len(range(at, feedback // 4, faults))),
            ]

            def is_over(sending=sending):
                return all(each.done() for each in sending) and _is_drained(observer)

            trouble.strike(kind, random.Random(f"{seed} {at}"), is_over)
            for each in sending:
                each.result()
        observer.drain(10 * PATIENCE)
        trouble.wait_for_workers(workers)
        figures = {
            "texts": len(traffic.submitted) + len(traffic.returned),
            "feedback": dict(lessons.outcomes),
            "faults": dict(trouble.landed),
            "faults that found work in flight": trouble.in_flight,
            "replies dropped": proxy.dropped,
            "seconds": round(time.monotonic() - started),
        }
        problems = [*_audit_answers(observer, traffic), *tickets.problems(observer)]
        problems += _audit_model(observer, lessons, folder)
        # Last, since answers give way here too.
        near = NearMaxmemory(observer, folder, seed)
        problems += _squeeze(near, trouble, senders, random.Random(seed), max(2, faults // 5))
        figures["rebuilds and imports near maxmemory"] = dict(Counter(near.outcomes))
        service.stop_workers()
        problems += [
            f"a worker logged: {line}" for line in service.log().splitlines() if "ERROR" in line
        ]
        if trouble.in_flight < faults / 2:
            problems.append("most faults found no work in flight, so the run proves little")
        return figures, problems


def _squeeze(near, trouble, pool, chance, times):
    """Each rebuild or import meets a fault too. Redis stays up, so that it keeps its maxmemory."""
    for at in range(times):
        trouble.wait_for_workers(2)
        work = (near.rebuild, near.reimport)[at % 2]
        attempt = pool.submit(near.attempt, work, chance.uniform(1, 16))
        trouble.strike(chance.choice(["freeze", "kill", "cut"]), chance, attempt.done)
        yield from attempt.result()


def _is_drained(service):
    return not any(service.redis.xlen(service.prefix + q) for q in ("inbox", "bulk", "feedback"))


def _audit_answers(service, traffic):
    published = answers(service)
    times, submitted = Counter(result.id for result in published), set(traffic.submitted)
    if missing := submitted - times.keys():
        yield f"{len(missing):,} texts were not answered"
    if twice := [id for id, count in times.items() if count > (id in submitted)]:
        yield f"{len(twice):,} texts were answered twice"
    given = Counter(f"{each.status}/{each.label}" for each in published + traffic.returned)
    if errors := given["error/"]:
        yield f"{errors:,} texts were answered with an error"
    if (metrics := counted(service, "classified")) != given:
        yield f"the metrics ({metrics.total():,}) differ from the answers ({given.total():,})"
    yield from (f"left behind: {leak}" for leak in leaks(service) if not leak.startswith("rq:"))


def _audit_model(service, lessons, folder):
    if (metrics := counted(service, "feedback")) != lessons.outcomes:
        yield f"the metrics count feedback as {dict(metrics)}"
    if not audit.verify(service.store, "default"):
        yield "the counts differ from the stored examples"
    with Service(service.url, folder) as clean:
        clean.start_worker()
        lessons.learn_survivors(clean.client(timeout=PATIENCE))
        if service.digest() != clean.digest():
            yield "the digest differs from a clean run's"


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--seed", default=1)
@click.option("--texts", default=200_000)
@click.option("--feedback", default=20_000)
@click.option("--faults", default=50, type=click.IntRange(1))
@click.option("--workers", default=3, type=click.IntRange(2))
@click.option(
    "--without-guard",
    "without_guards",
    type=click.Choice(["answer", "learn"]),
    multiple=True,
    help="Take the guard out of that commit script. The run must then fail.",
)
def main(**options):
    with tempfile.TemporaryDirectory() as folder:
        figures, problems = run(Path(folder), **options)
    for name, value in figures.items():
        click.echo(f"{name}: {value}")
    click.echo("\n".join(f"FAILED: {problem}" for problem in problems[:20]) or "Passed.")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
