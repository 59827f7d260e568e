"""Requests for a model that another version's analyzer counted. This worker would misread it."""

from contextlib import suppress

from bayesq.model_store.storage.store import StaleSnapshot
from bayesq.protocol.keys import WORKER_GROUP
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wakeups import WAKEUPS_LUA
from bayesq.worker.classifying.batch import Batch
from bayesq.worker.classifying.intake import HANDED_TO
from bayesq.worker.learning import building
from bayesq.worker.learning.maintenance import queue_maintenance
from bayesq.worker.process.state import WorkerState

_HAND_OVER = Script(
    WAKEUPS_LUA,
    lua(__package__, "hand_over", GROUP=WORKER_GROUP, HANDED_TO=HANDED_TO),
    flags="allow-oom",
)


def find_worker(worker: WorkerState, model: str) -> str | None:
    """Another worker that has the model's analyzer. If none has it, this asks for a recount."""
    with suppress(StaleSnapshot):  # it was replaced just now
        metadata = worker.store.find(model)
        if metadata and worker.store.is_foreign(metadata.state.generation):
            if other := building.worker_for(worker.store, metadata.state.generation):
                return other
            queue_maintenance(worker.namespace, model, "recount")
    return None


def hand_over(worker: WorkerState, batch: Batch, heir: str) -> None:
    """If the heir is gone, any worker takes the entries, and counts no crash."""
    entries = [request.entry for request in batch.requests]
    worker.namespace.run(_HAND_OVER, batch.queue, worker.name, heir, *entries)
