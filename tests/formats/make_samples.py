"""Saves an export and a dump of every key, in the formats of this version.

    python -m tests.formats.make_samples

Run it when a format is new. The samples of a released format must never change.
"""

import base64
import json
import tempfile
from pathlib import Path

from bayesq.model_store.storage import archive
from bayesq.protocol.scripts import FORMAT
from tests.harness import Server, Service
from tests.service.helpers import FEW, rq_queue, stored, tune, wait_until_built

FOLDER = Path(__file__).parent / "samples"
MODEL = "support"
PROBES = ["please refund the invoice", "快递没有到", "上传视频总是闪退", "zzzz"]


def teach(service):
    client = service.client(MODEL)
    client.feedback_many(FEW, mode="train", source="train")
    client.feedback("bug", text="charged twice", id="corrected", source="clumsy")
    client.feedback("delivery", text="charged twice", id="corrected", source="clumsy")
    client.feedback("billing", text="I was charged twice", id="corrected", source="careful")
    client.operate(
        "set",
        recipe={"stop_words": ["please"], "dictionary": [["闪退", 9]]},
        options={"threshold": 0.6, "window": 1000},
        replies={"billing": "请查看账单"},
        lock_labels=True,
    )
    wait_until_built(service, MODEL)
    tune(service, MODEL)
    return client


def leave_work(service, client):
    """A retained text, an unread answer, rejected feedback, and requests that still wait."""
    client.submit("the courier came twice", id="retained")
    client.result("retained")
    list(client.results("router", timeout=0.01))
    client.submit("video freezes", id="unread")
    client.feedback_many([{"label": "unheard of", "text": "zebra", "id": "rejected"}])
    service.drain()
    service.stop_workers()
    client.submit("where is my package", id="waiting")
    client.feedback("bug", text="the screen stays black", id="queued", wait=False)
    rq_queue(service).enqueue("bayesq.worker.jobs.classify", ["退款"], MODEL, ["job"])


def dump(redis):
    readers = {
        b"string": redis.get,
        b"hash": lambda key: sorted(redis.hgetall(key).items()),
        b"list": lambda key: redis.lrange(key, 0, -1),
        b"set": lambda key: sorted(redis.smembers(key)),
        b"zset": lambda key: redis.zrange(key, 0, -1, withscores=True),
        b"stream": lambda key: {
            "entries": [(id, list(fields.items())) for id, fields in redis.xrange(key)],
            "last": redis.xinfo_stream(key)["last-generated-id"],
            "groups": [(g["name"], g["last-delivered-id"]) for g in redis.xinfo_groups(key)],
        },
    }
    # What expires by itself is gone long before a later version sees the server.
    lasting = [(key, redis.type(key)) for key in sorted(redis.keys()) if redis.ttl(key) == -1]
    return [{"key": key, "type": kind, "value": readers[kind](key)} for key, kind in lasting]


def as_text(data):
    try:
        return data.decode()
    except UnicodeError:
        return {"base64": base64.b64encode(data).decode()}


def main():
    FOLDER.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder) as server,
        Service(server.url, folder, namespace="bayesq") as service,
    ):
        service.start_worker()
        client = teach(service)
        archive.export_model(service.store, MODEL, FOLDER / f"export-{archive.FORMAT}.jsonl")
        expected = {
            "examples": stored(service, MODEL),
            "answers": [
                (r.status, r.label, r.reply) for r in client.classify_many(PROBES, dry=True)
            ],
            "digest": service.digest(MODEL),
            "fingerprint": service.store.metadata(MODEL).state.generation.fingerprint,
        }
        leave_work(service, client)
        keys = [json.dumps(key, default=as_text, ensure_ascii=False) for key in dump(service.redis)]
    (FOLDER / f"dump-{FORMAT}.json").write_text("[\n" + ",\n".join(keys) + "\n]\n", "utf-8")
    for name in f"export-{archive.FORMAT}", f"dump-{FORMAT}":
        text = json.dumps(expected, ensure_ascii=False) + "\n"
        (FOLDER / f"{name}.expected").write_text(text, "utf-8")


if __name__ == "__main__":
    main()
