"""Seeded traffic in which ids are classified again, labelled and forgotten while they wait."""

import random
from contextlib import suppress
from pathlib import Path

import redis

from bayesq.admin import models, waiting
from bayesq.model_store.storage import audit
from bayesq.producer import Rejected
from bayesq.protocol import memory
from tests.harness import eventually

PATIENCE = 120  # seconds


def wordy(count, seed=0):
    """Examples that share few words, so that each takes about 10 KB of counts."""
    chance = random.Random(seed)
    texts = (" ".join(chance.randbytes(4).hex() for _ in range(15)) for _ in range(count))
    return [{"id": str(n), "text": text, "label": n % 3} for n, text in enumerate(texts)]


def fill_to(service, share):
    used = service.redis.info("memory")["used_memory"]
    service.redis.config_set("maxmemory", int(used / share))


class Tickets:
    """Waits for nothing, and knows what must come of it. Needs `rdbcompression no`."""

    def __init__(self, service, model, seed, ids=20):
        self._service, self._client = service, service.client(model, timeout=PATIENCE)
        self._random, self._ids, self._model = random.Random(seed), ids, model
        self._sent = {}  # id: its texts since it was last forgotten
        self._expected, self._forgotten = {}, []

    def send(self, count):
        for _ in range(count):
            id = f"ticket-{self._random.randrange(self._ids)}"
            moves = [self._classify] * 3 + [self._label] * 3 + [self._forget, self._forget_queued]
            self._random.choice(moves if id in self._sent else moves[:1])(id)

    def problems(self, observer):
        """Once the queues are drained."""
        stored = {id: (each.text, each.label) for id, each in observer.store.walk(self._model)}
        if wrong := stored.items() ^ self._expected.items():
            yield f"feedback by id was lost or taught the wrong text: {sorted(wrong)[:4]}"
        dumps = b"".join(
            observer.redis.dump(key) or b"" for key in observer.redis.scan_iter(count=5000)
        )
        if left := [text for text in self._forgotten if text.encode() in dumps]:
            yield f"{len(left):,} forgotten texts are still in Redis"
        if not (self._forgotten and self._expected):
            yield "nothing was forgotten or nothing learned, so the tickets prove little"

    def _new_text(self, id):
        self._sent.setdefault(id, []).append(f"card {self._random.randbytes(8).hex()}")
        return self._sent[id][-1]

    def _classify(self, id):
        self._client.submit(self._new_text(id), id, reply_to=self._model)

    def _label(self, id):
        self._expected[id] = self._sent[id][-1], self._random.choice("abc")
        self._client.feedback(self._expected[id][1], id=id, wait=False)

    def _forget(self, id):
        self._client.forget(id, wait=False)
        self._forgotten += self._sent.pop(id)
        self._expected.pop(id, None)

    def _forget_queued(self, id):
        text = self._new_text(id)
        fields = {"model": self._model, "reply_to": self._model, "id": id, "text": text}
        queue = self._service.keys.queue(self._random.choice(["inbox", "bulk"]))

        def accepted():
            with suppress(redis.ConnectionError):
                return self._service.redis.xadd(queue, fields | {"token": text[5:]})

        eventually(accepted, PATIENCE)
        self._forget(id)


class NearMaxmemory:
    """Rebuilds and imports a model, with or without room. Its export holds a forgotten text."""

    def __init__(self, service, folder, seed):
        self._service, self._store, self._random = service, service.store, random.Random(seed)
        self._client, self._path = service.client("large", timeout=PATIENCE), Path(folder, "large")
        self.outcomes, examples = [], wordy(700, seed)
        self._client.feedback_many(examples, mode="train")
        models.export_model(self._store, "large", self._path)
        self._client.forget(examples[0]["id"])
        self._secret, self._probe = examples[0]["text"], examples[1]

    def rebuild(self):
        self._client.operate("set", recipe={"stop_words": [self._random.randbytes(3).hex()]})
        waiting.check_rebuilt(waiting.until_built(self._store, "large"))

    def reimport(self):
        models.import_model(self._store, self._client, self._path, lambda _: None)

    def attempt(self, work, room):
        """Returns what is wrong afterwards. Models get `room` MB; a copy of this one takes 7."""
        measured = memory.measure(self._service.namespace)
        lasting = measured.used - sum(measured.disposable) - measured.queued_texts
        limit = (lasting + room * 2**20) / memory.LEARNING_LIMIT
        self._service.redis.config_set("maxmemory", int(max(limit, measured.used / 0.9)))
        try:
            work()
            self.outcomes.append("done")
        except Rejected as refusal:
            self.outcomes.append(refusal.code)
        return list(self._problems())

    def _problems(self):
        if self._client.classify(self._probe["text"]).label != str(self._probe["label"]):
            yield "the model answers wrongly"
        self._client.feedback("more", text=self._random.randbytes(4).hex(), id="more")
        if self._service.keys_dumping(self._secret):
            yield "a forgotten text is back"
        if (
            len(self._service.redis.keys(self._service.keys.counts("*")))
            > self._store.model_count()
        ):
            yield "a copy of the counts was left behind"
        if not audit.verify(self._store, "large"):
            yield "the counts differ from the stored examples"
