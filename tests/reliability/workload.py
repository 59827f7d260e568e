"""Seeded texts and feedback, made from the demo's samples, and what they must lead to."""

import random
from collections import Counter

from tests.harness import samples


class Workload:
    def __init__(self, seed, ids=1000):
        self.random, self._ids = random.Random(seed), ids
        self._samples = samples()
        self.labels = sorted({each["label"] for each in self._samples})
        self.survivors = {}  # id: (text, label)
        self.outcomes = Counter()

    def text(self):
        first, second = self.random.choices(self._samples, k=2)
        return f"{first['text']} {second['text'][:12]} {self.random.randrange(2000)}"

    def texts(self, count):
        return [self.text() for _ in range(count)]

    def teach(self, client, pieces):
        """Queues that many learns, repeats, relabels and forgets, singly and in batches."""
        while pieces:
            size = min(pieces, self.random.choice([1, 1, 1, 1, 1, 1, 3, 10, 80]))
            if size > 1:
                client.feedback_many([self._lesson() for _ in range(size)], wait=False)
            elif self.random.random() < 0.4:
                client.feedback(**self._lesson(), wait=False)
            else:
                id = self._id()
                self.outcomes["forgotten" if self.survivors.pop(id, None) else "not_found"] += 1
                client.forget(id, wait=False)
            pieces -= size

    def learn_survivors(self, client):
        """The clean run: each surviving example once, in another order."""
        rows = sorted(self.survivors.items())
        client.feedback_many({"id": id, "text": text, "label": label} for id, (text, label) in rows)

    def _id(self):
        return f"example-{self.random.randrange(self._ids)}"

    def _lesson(self):
        id, label = self._id(), self.random.choice(self.labels)
        old = self.survivors.get(id)
        move = self.random.choice(["repeat", "relabel", "by id", "rewrite"]) if old else "rewrite"
        text = self.text() if move == "rewrite" else old[0]
        label = old[1] if move == "repeat" else label
        self.survivors[id] = text, label
        self.outcomes["unchanged" if old == (text, label) else "replaced" if old else "added"] += 1
        return {"id": id, "label": label} | ({} if move == "by id" else {"text": text})
