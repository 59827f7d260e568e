"""Waits for what workers do to a model in the background."""

import time
from collections.abc import Callable

from bayesq.admin import health
from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.storage.store import Store
from bayesq.model_store.tuning.requests import is_tuned, request_tuning
from bayesq.protocol.errors import BayesqError, ModelError, NoWorker
from bayesq.protocol.presence import live_workers

_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.03


def until_built(store: Store, model: str) -> ModelMetadata:
    return _until(store, model, "rebuilding", lambda metadata: not metadata.state.building)


def check_rebuilt(metadata: ModelMetadata) -> None:
    """For whoever has asked for a rebuild, and waited for it."""
    if failure := metadata.state.rebuild_failure:
        raise ModelError("no_room", failure)


def until_tuned(store: Store, model: str) -> ModelMetadata:
    """Asks for a tuning, unless the model has one that takes in all that it has learned."""
    start, retry = until_built(store, model).state, True

    def tuned(metadata: ModelMetadata) -> bool:
        nonlocal retry
        if is_tuned(metadata, start):
            return True
        if not request_tuning(store.namespace, model, retry=retry):
            raise BayesqError("the examples are learned, but tuning failed: see the worker's log")
        retry = False
        return False

    return _until(store, model, "tuning", tuned)


def _until(
    store: Store, model: str, doing: str, done: Callable[[ModelMetadata], bool]
) -> ModelMetadata:
    namespace = store.namespace
    served = unpaused = time.monotonic()
    while not done(metadata := store.metadata(model)):
        now, workers, paused = (
            time.monotonic(),
            live_workers(namespace),
            namespace.pause_cause(),
        )
        if workers and not health.is_suspended(namespace):
            served = now
        # A pause outlives its cause until a worker has started and looked.
        if not paused or not any(worker.ready for worker in workers):
            unpaused = now
        if now - served > _PATIENCE_SECONDS:
            raise NoWorker(f"no worker is serving: {doing} goes on once one does")
        if now - unpaused > _PATIENCE_SECONDS:
            raise BayesqError(paused)
        time.sleep(_POLL_SECONDS)
    return metadata
