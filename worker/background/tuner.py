"""Tunes the models that are due, one after another."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from redis import RedisError

from bayesq.model_store.storage.metadata import Tuned
from bayesq.model_store.storage.replica import Replica
from bayesq.model_store.storage.store import StaleSnapshot
from bayesq.model_store.tuning import leave_one_out, requests
from bayesq.protocol.errors import ModelError
from bayesq.protocol.logs import log_failure
from bayesq.worker.background.boilerplate import look_at_examples
from bayesq.worker.model_cache import Loading
from bayesq.worker.process.machine import State, StateMachine, is_refusal
from bayesq.worker.process.state import WorkerState

_WAIT_MS = 1000  # a request sends a wakeup, but the end of a pause does not
_BUSY_SHARE = 0.1  # of the time that tuning takes while texts are backed up
_LONGEST_REST = 1.0


class Tuner(StateMachine):
    """Claims a model, tunes it, and claims the next."""

    activity = "tuning"

    def __init__(self, worker: WorkerState, number: int) -> None:
        super().__init__(worker)
        self._name = f"{worker.name} {number}"
        self._model: str | None = None  # that it has claimed

    def abandon(self) -> None:
        """Gives up its claim. One that outlived its worker would count as a failed tuning."""
        if model := self._model:
            requests.finish_tuning(self._namespace, self._name, model, None)

    def _begin(self) -> State:
        return self._claim

    def _claim(self) -> State:
        if self._worker.stopping.is_set():
            return None
        self._model, last_wakeup = requests.claim_tuning(self._namespace, self._name)
        if self._model:
            return self._tune
        self._namespace.redis.xread({self._namespace.keys.wakeups: last_wakeup}, block=_WAIT_MS)
        return self._claim

    def _tune(self) -> State:
        assert self._model
        claim = self._namespace, self._name, self._model
        try:
            requests.finish_tuning(*claim, self._fit(self._model))
        except Loading as loading:  # only a worker with the model's analyzer can tune it
            requests.finish_tuning(*claim, None)
            loading.future.result()
        except Exception as error:
            if isinstance(error, RedisError) and not is_refusal(error):
                raise
            log_failure(f"tuning model {self._model!r}", error)
            requests.fail_tuning(*claim)
        return self._claim

    def _fit(self, model: str) -> Tuned | None:
        """Returns None if the model was deleted, replaced or rebuilt meanwhile."""
        worker, resumed = self._worker, time.monotonic()
        if not (metadata := worker.store.find(model)):
            return None
        generation = metadata.state.generation.id

        @contextmanager
        def borrow() -> Iterator[Replica]:
            nonlocal resumed
            if worker.texts_are_backed_up:
                time.sleep(min((time.monotonic() - resumed) / _BUSY_SHARE, _LONGEST_REST))
            self.steps, resumed = self.steps + 1, time.monotonic()
            with worker.models.borrow_when_loaded(model, worker.store.epoch()) as replica:
                if replica.metadata.state.generation.id != generation:
                    raise StaleSnapshot
                yield replica

        try:
            look_at_examples(worker, borrow)
            return Tuned(generation, leave_one_out.tune(worker.store, borrow))
        except StaleSnapshot:
            return None
        except ModelError as error:
            if error.code == "unknown_model":
                return None
            raise
