"""Requests for a model that another version's analyzer counted. This worker would misread it."""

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


def hand_over(worker: WorkerState, batch: Batch) -> bool:
    """Gives one model's batch to a worker that has the analyzer.

    Returns False if there is none. The batch must then wait for the recount that this asks for.
    """
    model = batch.requests[0].model
    if not (metadata := worker.store.find(model)):
        return False
    generation = metadata.state.generation
    if not worker.store.is_foreign(generation):
        return False
    if other := building.worker_for(worker.store, generation):
        entries = [request.entry for request in batch.requests]
        worker.namespace.run(_HAND_OVER, batch.queue, worker.name, other, *entries)
    else:
        queue_maintenance(worker.namespace, model, "rebuild")
    return bool(other)
