"""Looks for boilerplate in the models that this worker is serving or tuning."""

import random
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import islice, tee

from msgspec.structs import replace
from redis import RedisError

from bayesq.model_store.storage.examples import Example
from bayesq.model_store.storage.replica import Borrow, Replica
from bayesq.model_store.storage.store import StaleSnapshot
from bayesq.model_store.storage.traffic import recent_texts
from bayesq.model_store.text.recipe import TEXTBOOK_PRESETS
from bayesq.model_store.tuning.boilerplate import Sample, find_boilerplate, find_signal
from bayesq.protocol.errors import ModelError
from bayesq.protocol.logs import log_failure
from bayesq.worker.learning.maintenance import queue_maintenance
from bayesq.worker.model_cache import Loading
from bayesq.worker.process.machine import State, StateMachine, is_refusal
from bayesq.worker.process.state import WorkerState

_POLL_SECONDS = 0.05
_NEW_TEXTS = 6  # since the last look at a model
_TEXTS, _CHARACTERS = 1000, 400_000  # in a sample
_PAGE = 100  # examples
_BUSY_SHARE = 0.01  # of the time that is spent looking
_SAVED_SECONDS = 15  # of rest that it can save up, so that a new wrapping is caught at once
_BACKLOG_SHARE = 0.25  # of the usual sample; what wraps a bulk of texts shows in few of them
_DAY = 86_400


class BoilerplateFinder(StateMachine):
    """Goes wait -> look -> wait. Models take turns, and it rests far longer than it works."""

    activity = "looking for boilerplate"

    def __init__(self, worker: WorkerState) -> None:
        super().__init__(worker)
        self._model, self._rested_at = "", 0.0

    def _begin(self) -> State:
        return self._wait

    def _wait(self) -> State:
        if self._worker.stopping.wait(_POLL_SECONDS):
            return None
        due = [name for name, new in list(self._worker.new_texts.items()) if new >= _NEW_TEXTS]
        if not due or time.monotonic() < self._rested_at:
            return self._wait
        self._model = due[0]
        del self._worker.new_texts[self._model]
        return self._look

    def _look(self) -> State:
        worker, model, started = self._worker, self._model, time.thread_time()
        share, saved = (_BACKLOG_SHARE, 0) if worker.texts_are_backed_up else (1, _SAVED_SECONDS)

        def borrow() -> AbstractContextManager[Replica]:
            return worker.models.borrow_when_loaded(model, worker.store.epoch())

        try:
            with suppress(Loading, ModelError, StaleSnapshot):  # it has gone, or is being recounted
                texts = list(_within_bounds(recent_texts(self._namespace, model, _TEXTS), share))
                _report(worker, borrow, Sample(texts))
        except Exception as error:
            if isinstance(error, RedisError) and not is_refusal(error):
                raise
            log_failure(f"{self.activity} in model {model!r}", error)
        rest = min((time.thread_time() - started) / _BUSY_SHARE, _SAVED_SECONDS)
        self._rested_at = max(self._rested_at, time.monotonic() - saved) + rest
        return self._wait


def look_at_examples(worker: WorkerState, borrow: Borrow) -> None:
    first, second = tee(_random_examples(worker, borrow, _TEXTS))
    texts = list(_within_bounds(each.text for each in first))
    _report(worker, borrow, Sample(texts, [each.label for each in islice(second, len(texts))]))


def _random_examples(worker: WorkerState, borrow: Borrow, most: int) -> Iterator[Example]:
    with borrow() as replica:
        state = replica.metadata.state
    ids = worker.store.sample_ids(state, most)
    random.Random(0).shuffle(ids)
    for start in range(0, len(ids), _PAGE):
        yield from worker.store.examples(state, ids[start : start + _PAGE]).values()


def _within_bounds(texts: Iterable[str], share: float = 1) -> Iterator[str]:
    room = share * _CHARACTERS
    for number, text in enumerate(islice(texts, int(share * _TEXTS))):
        # HTML mail may be mostly markup, so a sample has some texts whatever their size.
        if room <= 0 and number >= 50:
            return
        room -= len(text)
        yield text


def _report(worker: WorkerState, borrow: Borrow, sample: Sample) -> None:
    """Sends the learner the passages that are new, and once a day those that are still about."""
    with borrow() as replica:
        metadata = replica.metadata
    state, known = metadata.state, metadata.options.boilerplate
    if state.generation.preset in TEXTBOOK_PRESETS or worker.namespace.pause_cause():
        return
    now = worker.namespace.redis.time()[0]
    examples = (each.text for each in _random_examples(worker, borrow, _PAGE))
    found = {each.id: each for each in find_boilerplate(borrow, sample, examples)}
    seen = [replace(p, seen=now) for p in found.values() if p not in known or p.seen < now - _DAY]
    newest = worker.store.page(state, state.sequence - _PAGE, _PAGE) if known else []
    corrections = [example for _, example in newest if not example.trained]
    vetoes = {each.id: True for each in find_signal(borrow, corrections)} if corrections else {}
    if seen or vetoes:
        queue_maintenance(
            worker.namespace, metadata.name, "boilerplate", passages=seen, vetoes=vetoes
        )
