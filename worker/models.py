"""The models that a worker holds in memory."""

import time
from dataclasses import dataclass

import numpy as np

from bayesq.model_store.bayes.classifier import Classifier
from bayesq.model_store.counting import count_changes
from bayesq.model_store.errors import ModelError
from bayesq.model_store.examples import Version
from bayesq.model_store.recipe import Recipe
from bayesq.model_store.records import Head, Label
from bayesq.model_store.storage.replica import Replica
from bayesq.model_store.storage.store import Store
from bayesq.model_store.text.analyzer import analyzer_for


@dataclass
class _Held:
    replica: Replica
    used: float = 0


class Models:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: dict[str, _Held] = {}
        # Changes with every write to any model. While it stands, no copy needs checking.
        self.epoch = b""
        self._lag = 0.0

    def replica(self, name: str) -> Replica:
        """The model as of `epoch` or later. Raises `ModelError` if there is none."""
        if name not in self._held:
            self._held[name] = _Held(Replica(self._store, name))
        self._held[name].used = time.monotonic()
        return self._synced(name)

    def head(self, name: str) -> Head | None:
        """Like `replica`, without loading the counts."""
        try:
            return self._synced(name).head if name in self._held else self._store.find(name)
        except ModelError:
            return self._store.find(name)

    def tend(self, idle_seconds: float) -> None:
        """Lets idle models go, and keeps the others within reach of their logs."""
        for name, held in list(self._held.items()):
            if time.monotonic() - held.used > idle_seconds:
                del self._held[name]
            else:
                self.head(name)

    def take_lag(self) -> float:
        """The longest that catching up with a model took since the last call, in seconds."""
        lag, self._lag = self._lag, 0.0
        return lag

    def _synced(self, name: str) -> Replica:
        held = self._held[name]
        if held.replica.epoch != self.epoch:
            started = time.monotonic()
            try:
                held.replica.sync()
            except ModelError:
                del self._held[name]
                raise
            self._lag = max(self._lag, time.monotonic() - started)
        return held.replica


def warm_up() -> None:
    """Compiles every loop, or loads it from Numba's cache, before any request waits for it."""
    analyzer, labels = analyzer_for(Recipe()), list[Label]()
    counts = count_changes(analyzer, labels, [], [Version(name, 0, name) for name in "ab"])
    bags, columns = analyzer.bags(["a"]), np.array([0])
    for classifier in Classifier("classic"), Classifier("default"):
        classifier.table.put(counts)
        classifier.table.repack()
        classifier.configure(labels, None, "documents")
        classifier.score(bags)
        classifier.score_held_out(bags, columns)
    classifier.mixture_terms(bags, columns, 1)
