"""What a worker's threads share."""

from collections import Counter
from dataclasses import dataclass, field
from threading import Event, Lock

from bayesq.model_store.storage.store import Store
from bayesq.protocol.memory import Budgets, Memory
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import WorkerInfo
from bayesq.worker.model_cache import ModelCache


@dataclass
class WorkerState:
    info: WorkerInfo
    namespace: Namespace
    store: Store
    models: ModelCache
    memory: Memory  # these two as last measured
    budgets: Budgets
    stopping: Event = field(default_factory=Event)
    # Held while working on a request that may have killed a worker, so that another crash is
    # not blamed on a request in another thread too.
    retrying_a_crash: Lock = field(default_factory=Lock)
    new_texts: Counter[str] = field(default_factory=Counter)  # by model, to look for boilerplate in
    texts_are_backed_up: bool = False  # if so, other threads leave the serving loop more time
    redis_is_away: bool = False

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def timeout_ms(self) -> int:
        return int(1000 * self.namespace.settings.worker_timeout)
