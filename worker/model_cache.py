"""The models that a worker holds in memory. Slow work on them is done in other threads."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

from redis import RedisError

from bayesq.model_store.storage.metadata import Generation, ModelMetadata
from bayesq.model_store.storage.replica import Replica
from bayesq.model_store.storage.store import Store
from bayesq.model_store.text.presets import analyzer_for
from bayesq.model_store.text.recipe import Recipe
from bayesq.protocol.connection import is_passing
from bayesq.protocol.errors import ModelError, unknown_model
from bayesq.protocol.limits import MESSAGES
from bayesq.protocol.logs import log_failure
from bayesq.protocol.wakeups import wake_workers

_LOADERS = 4  # threads; several, so that a small model need not wait for a large one
_FAILURE_SECONDS = 2  # for which a failed load answers for the model, before it is tried again
_REFRESHED_AT_ONCE = 20
_MOMENT_SECONDS = 0.05


class Loading(Exception):
    """The model is not ready. Ask again when `future` is done, which also sends a wakeup."""

    def __init__(self, future: Future[Any], *, is_foreign: bool = False) -> None:
        self.future = future
        self.is_foreign = is_foreign  # its counts are another analyzer's, until it is recounted


class _Failure(NamedTuple):
    error: ModelError
    generation: str
    until: float


@dataclass
class _Slot:
    """While `loading` runs, it owns the replica. Otherwise whoever holds `lock` does."""

    lock: Lock = field(default_factory=Lock)
    replica: Replica | None = None
    loading: Future[None] | None = None
    failure: _Failure | None = None
    used: float = field(default_factory=time.monotonic)


class ModelCache:
    """Lends each model to one thread at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._slots: dict[str, _Slot] = {}
        self._loaders = ThreadPoolExecutor(_LOADERS, "loading")
        self._analyzer = lru_cache(16)(lambda recipe: self._start(analyzer_for, recipe))
        self._timer = ThreadPoolExecutor(1, "waiting")
        self._moment: Future[Any] = self._timer.submit(time.sleep, 0)
        self._unrefreshed: list[str] = []
        self._lag = 0.0

    @contextmanager
    def borrow(self, name: str, epoch: bytes) -> Iterator[Replica]:
        """The model as of `epoch` or later. Raises `Loading`, or `ModelError` if there is none."""
        slot = self._slots.get(name) or self._slots.setdefault(name, _Slot())
        with slot.lock:
            slot.used = time.monotonic()
            yield self._current(name, slot, epoch)

    @contextmanager
    def borrow_when_loaded(self, name: str, epoch: bytes) -> Iterator[Replica]:
        """For a thread that has no other model to serve meanwhile. It waits for no recount."""
        with ExitStack() as stack:
            while True:
                try:
                    replica = stack.enter_context(self.borrow(name, epoch))
                    break
                except Loading as loading:
                    if loading.is_foreign:
                        raise
                    loading.future.result()
            yield replica

    def metadata(self, name: str, epoch: bytes) -> ModelMetadata | None:
        """Needs no load. A copy that is held gives it, and so keeps up with the model."""
        if (slot := self._slots.get(name)) and slot.replica:
            with slot.lock, suppress(Loading, ModelError):
                return self._current(name, slot, epoch).metadata
        return self._store.find(name)

    def require_analyzer(self, generation: Generation) -> None:
        """Raises `Loading` until the generation's analyzer has its libraries and word lists."""
        recipe = self._store.recipe(generation)
        if recipe != Recipe() and not (future := self._analyzer(recipe)).done():
            raise Loading(future)

    def a_moment(self) -> Future[Any]:
        """To wait on for something that sends no word when it is over."""
        if self._moment.done():
            self._moment = self._timer.submit(time.sleep, _MOMENT_SECONDS)
            self._moment.add_done_callback(self._wake)
        return self._moment

    def refresh_some(self, idle_seconds: float) -> None:
        """Lets idle models go, and brings a few others up to date while their logs reach them."""
        for name, slot in list(self._slots.items()):
            if time.monotonic() - slot.used > idle_seconds:
                self._slots.pop(name, None)
        self._unrefreshed = self._unrefreshed or list(self._slots)
        epoch = self._store.epoch()
        for _ in range(min(_REFRESHED_AT_ONCE, len(self._unrefreshed))):
            self.metadata(self._unrefreshed.pop(), epoch)

    def take_lag(self) -> float:
        """The longest that catching up with a model took since the last call, in seconds."""
        lag, self._lag = self._lag, 0.0
        return lag

    def _current(self, name: str, slot: _Slot, epoch: bytes) -> Replica:
        if slot.loading and not slot.loading.done():
            raise Loading(slot.loading)
        if replica := slot.replica:
            if replica.epoch == epoch:
                return replica
            with self._timed():
                if replica.catch_up(quick=True):
                    return replica
        if not (metadata := self._store.find(name)):
            self._slots.pop(name, None)
            raise unknown_model(name)
        generation, failure = metadata.state.generation.id, slot.failure
        if failure and failure.generation == generation and time.monotonic() < failure.until:
            if failure.error.code == "other_analyzer":
                raise Loading(self.a_moment(), is_foreign=True)
            raise ModelError(*failure.error.args)
        slot.loading = self._start(self._load, name, slot, generation)
        raise Loading(slot.loading)

    def _load(self, name: str, slot: _Slot, generation: str) -> None:
        try:
            with self._timed():
                if not (slot.replica and slot.replica.catch_up()):
                    slot.replica = None  # so that two copies are never held
                    slot.replica = Replica.load(self._store, name)
        except Exception as error:
            slot.replica = None
            if failure := _lasting_failure(name, error):
                slot.failure = _Failure(failure, generation, time.monotonic() + _FAILURE_SECONDS)

    def _start(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future = self._loaders.submit(work, *arguments)
        future.add_done_callback(self._wake)
        return future

    def _wake(self, _: object) -> None:
        with suppress(RedisError):  # those who wait also look again by themselves
            wake_workers(self._store.namespace)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._lag = max(self._lag, time.monotonic() - started)


def _lasting_failure(name: str, error: Exception) -> ModelError | None:
    """What to answer with after a load has failed, or None if it may simply be tried again."""
    if isinstance(error, ModelError):
        return ModelError(*error.args)  # without the traceback, which holds the half-loaded copy
    if isinstance(error, RedisError) and is_passing(error):
        return None
    log_failure(f"loading model {name!r}", error)
    return ModelError("internal", MESSAGES["internal"])
