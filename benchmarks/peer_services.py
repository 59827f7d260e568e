"""The pipelines that a team would write around a classifier, instead of using bayesq."""

import multiprocessing
import re
import secrets
from collections import Counter
from contextlib import contextmanager

from msgspec.json import decode, encode
from redis import Redis
from rq import Queue, SimpleWorker
from rq.serializers import JSONSerializer

_preloaded = None


@contextmanager
def _in_process(work, *arguments):
    process = multiprocessing.get_context("fork").Process(target=work, args=arguments, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


@contextmanager
def streams_pipeline(url, model):
    """Gives classify_many(texts, batch), served by a batched Streams worker."""
    redis, name = Redis.from_url(url, protocol=2), f"peer-{secrets.token_hex(4)}"
    redis.xgroup_create(name, "workers", "0", mkstream=True)

    def serve():
        redis = Redis.from_url(url, protocol=2)
        while True:
            for _, entries in redis.xreadgroup("workers", "one", {name: ">"}, count=1, block=1000):
                for id, fields in entries:
                    answer = {"answers": encode(model(decode(fields[b"texts"])))}
                    pipeline = redis.pipeline().xadd(f"{name}:results", answer)
                    pipeline.xack(name, "workers", id).xdel(name, id).execute()

    def classify_many(texts, batch):
        starts, last = range(0, len(texts), batch), "0"
        for sent in range(len(starts) + 5):  # six entries under way, as bayesq's client keeps
            if sent < len(starts):
                redis.xadd(name, {"texts": encode(texts[starts[sent] : starts[sent] + batch])})
            if sent >= 5:
                [(_, [(last, fields)])] = redis.xread(
                    {f"{name}:results": last}, count=1, block=4000
                )
                yield from zip(*decode(fields[b"answers"]), strict=True)
        redis.unlink(f"{name}:results")

    with _in_process(serve):
        yield classify_many


def classify_one(text):
    [label], [confidence] = _preloaded([text])
    return {"label": label, "confidence": confidence}


@contextmanager
def job_per_text(url, model):
    """Gives an RQ queue whose SimpleWorker has the model loaded."""
    queue = Queue(
        f"peer-{secrets.token_hex(4)}", connection=Redis.from_url(url), serializer=JSONSerializer
    )

    def serve():
        global _preloaded
        _preloaded = model
        SimpleWorker([queue.name], connection=Redis.from_url(url), serializer=JSONSerializer).work(
            logging_level="WARNING"
        )

    with _in_process(serve):
        yield queue


def run_jobs(queue, texts):
    jobs = queue.enqueue_many([Queue.prepare_data(classify_one, (text,)) for text in texts])
    return [job.latest_result(timeout=4).return_value for job in jobs]


def learn_by_transactions(redis, examples):
    name = f"peer-{secrets.token_hex(4)}"
    for example in examples:
        pipeline = redis.pipeline().hincrby(f"{name}:labels", example["label"], 1)
        for word, times in Counter(re.findall(r"\w+", example["text"].lower())).items():
            pipeline.hincrby(f"{name}:{example['label']}", word, times)
        pipeline.execute()
