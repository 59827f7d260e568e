"""Looks at a service from outside: what it answered, counted and left behind."""

import os
from collections import Counter
from hashlib import sha1
from pathlib import Path
from subprocess import run

from bayesq.model_store.storage.change import model_keys
from bayesq.protocol.counters import read_counters
from bayesq.protocol.keys import QUEUES
from bayesq.protocol.wire.answers import read_results
from tests.harness import ROOT

_SINGLE_KEYS = (
    *QUEUES,
    *("results", "rejected", "dead", "bell", "format", "epoch", "paused", "stalled", "learner"),
    *("tunings", "superseded", "erase-on-arrival", "paused:learning", "feedback:limit"),
    *(f"{kind}:{queue}" for kind in ("retained", "shortened") for queue in QUEUES),
    *("models", "staged", "metrics", "workers", "workers:facts", "ids", "awaited", "unsure"),
    *("sizes", "replies", "replies:grown", "replies:sizes"),
    *(f"tokens:{queue}{part}" for queue in QUEUES for part in ("", ":order")),
)
_RQ_INDEXES = ("queue", "workers", "wip", "finished", "failed", "scheduled", "deferred")


def answers(service, stream="results"):
    entries = service.redis.xrange(service.prefix + stream)
    return [result for _, fields in entries for result in read_results(fields)]


def counted(service, name, model="default"):
    """A counter of one model, by its remaining labels."""
    series = read_counters(service.namespace)[name].items()
    return Counter({"/".join(parts[1:]): count for parts, count in series if parts[0] == model})


def holders(service):
    """The names of the workers that hold entries or the learner's lease."""
    with service.redis.pipeline(transaction=False) as pipeline:
        pipeline.hget(f"{service.prefix}learner", "owner")
        for queue in QUEUES[:2]:
            pipeline.xpending(service.prefix + queue, "workers")
        learner, *queues = pipeline.execute(raise_on_error=False)
    consumers = [c for queue in queues if isinstance(queue, dict) for c in queue["consumers"]]
    return {name.decode() for name in [learner, *(each["name"] for each in consumers)] if name}


def leaks(service):
    """On a drained server with one namespace: whatever has neither an owner nor an expiry."""
    redis, prefix, store = service.redis, service.prefix, service.store
    lasting = {key.decode() for key in redis.scan_iter(count=5000) if redis.ttl(key) == -1}
    lists = [
        service.keys.records(queue, sha1(model).hexdigest())
        for queue in QUEUES[:2]
        for model in redis.zrange(service.keys.retained_bytes(queue), 0, -1)
    ]
    records = {item.split()[0].decode() for key in lists for item in redis.lrange(key, 0, -1)}
    own = [*_SINGLE_KEYS, *(f"record:{name}" for name in records)]
    owned = {prefix + key for key in own} | {"rq:queues", "rq:workers", *lists}
    owned |= {key for key in lasting if key.startswith(service.keys.erasures(""))}  # for good
    owned |= {key for each in store.all_metadata() for key in model_keys(store.keys, each.state)}
    owned |= {f"rq:{index}:{service.name}" for index in _RQ_INDEXES}
    owned |= {stream.decode() for stream in redis.zrange(f"{prefix}replies", 0, -1)}
    found = [key for key in sorted(lasting - owned) if redis.ttl(key) == -1]
    for id, place in redis.hscan_iter(f"{prefix}ids", count=5000):
        if place.split(b".")[0].decode() not in records:
            found.append(f"the index entry {id}")
    for queue in QUEUES:
        tokens = f"{prefix}tokens:{queue}"
        hashed, listed = redis.pipeline().hlen(tokens).llen(f"{tokens}:order").execute()
        if hashed > listed:
            found.append(f"{hashed - listed} of {tokens}")
    return found


def wait_until_frozen(worker):
    assert os.WIFSTOPPED(os.waitpid(worker.pid, os.WUNTRACED)[1])


def ps(pid, column):
    """One fact about a process, or "" if there is none."""
    return run(["ps", "-o", f"{column}=", "-p", str(pid)], capture_output=True).stdout.strip()


def is_running(pid):
    return ps(pid, "stat")[:1] not in (b"", b"Z")


def documented(page, start):
    """The lines of the code block in the docs that begins with `start`."""
    text = Path(ROOT, "docs", page).read_text("utf-8")
    return text[text.index(f"\n{start}") :].partition("```")[0].strip().splitlines()
