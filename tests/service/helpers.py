"""Looking at a model from outside, and driving both clients through one set of tests."""

import asyncio
import inspect
import secrets
import threading
from contextlib import contextmanager
from itertools import count

from rq import Queue
from rq.serializers import JSONSerializer

from bayesq.producer import AsyncClient
from tests.harness import eventually, samples

# Model-written, and too few for workers to tune by themselves, so answers stay put.
FEW = [
    {"text": "please refund my payment", "label": "billing"},
    {"text": "the invoice shows the wrong amount", "label": "billing"},
    {"text": "我要申请退款", "label": "billing"},
    {"text": "where is my parcel", "label": "delivery"},
    {"text": "the courier lost my package", "label": "delivery"},
    {"text": "快递一直没有到", "label": "delivery"},
    {"text": "the app crashes on start", "label": "bug"},
    {"text": "video upload freezes", "label": "bug"},
    {"text": "上传视频会闪退", "label": "bug"},
]


def many(count):
    """Enough examples to take several pages and writes."""
    pool = samples()
    return [{"id": str(n), **pool[n % len(pool)]} for n in range(count)]


def churn(client, chance, ids):
    """Adds or replaces one of `many`'s examples, and forgets another."""
    client.feedback(**chance.choice(samples()), id=str(chance.randrange(ids)))
    client.forget(str(chance.randrange(ids)))


def new_model(service, examples=(), **recipe):
    client = service.client(f"model-{secrets.token_hex(4)}")
    if recipe:
        client.operate("set", recipe=recipe)
    assert not client.feedback_many(examples, mode="train").rejected
    return client


def digest_of(service, examples, **recipe):
    """The digest of learning these examples once."""
    return service.digest(new_model(service, examples, **recipe).model)


def stored(service, model):
    return {id: (each.text, each.label) for id, each in service.store.walk(model)}


def survivors(service, model):
    examples = stored(service, model).items()
    return [{"id": id, "text": text, "label": label} for id, (text, label) in examples]


def sizes(service, model):
    return service.store.metadata(model).state.generation.sizes()


def wait_until_built(service, model):
    eventually(lambda: not service.store.metadata(model).state.building, 120)


def rq_queue(service):
    return Queue(service.name, connection=service.redis, serializer=JSONSerializer)


def run_job(service, function, *args, **kwargs):
    job = rq_queue(service).enqueue(f"bayesq.worker.jobs.{function}", *args, **kwargs)
    eventually(lambda: job.get_status() in ("finished", "failed"), 150)
    return job


def tune(service, model):
    assert run_job(service, "tune", model=model).get_status() == "finished"
    return service.store.metadata(model).options.tuning


@contextmanager
def meanwhile(action):
    """Calls `action(0)`, `action(1)` and so on in a thread, for as long as the block runs."""
    done, started, failures = threading.Event(), threading.Event(), []

    def repeat():
        try:
            for number in count():
                action(number)
                started.set()
                if done.is_set():
                    return
        except Exception as error:
            failures.append(error)
            started.set()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        started.wait()
        yield
    finally:
        done.set()
        thread.join()
    if failures:
        raise failures[0]


class Awaited:
    """An `AsyncClient` behind the methods of `Client`."""

    def __init__(self, **options):
        self._client, self._runner = AsyncClient(**options), asyncio.Runner()
        self.model = self._client.model

    def __getattr__(self, name):
        def call(*args, **kwargs):
            outcome = getattr(self._client, name)(*args, **kwargs)
            return self._each(outcome) if inspect.isasyncgen(outcome) else self._wait(outcome)

        return call

    def close(self):
        with self._runner:
            self._wait(self._client.close())

    def _wait(self, awaitable):
        return self._runner.get_loop().run_until_complete(awaitable)

    def _each(self, items):
        try:
            while (item := self._wait(anext(items, None))) is not None:
                yield item
        finally:
            self._wait(items.aclose())
