"""Decides what the entries at the front of one model's queue need next."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any

from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.storage.write_sizer import WriteSizer
from bayesq.protocol.counters import DEAD, LEARNED, RETRIES
from bayesq.protocol.errors import ModelError, Rejected
from bayesq.protocol.keys import FEEDBACK
from bayesq.protocol.limits import MAX_MODELS, MESSAGES
from bayesq.protocol.logs import log
from bayesq.protocol.wire import set_aside
from bayesq.protocol.wire.fields import as_key, decode
from bayesq.worker.learning import building, notes, receipts
from bayesq.worker.learning.backlog import Entry
from bayesq.worker.learning.examples import ExampleWriter
from bayesq.worker.learning.lease import Status
from bayesq.worker.learning.operations import (
    LEAVE_COUNTS_ALONE,
    OPERATIONS,
    REPLACE_THE_MODEL,
    Operation,
)
from bayesq.worker.learning.write import Write
from bayesq.worker.process.state import WorkerState

_VOID_A_WRITE = 1000
_MOST_POISONS = 3  # in one batch; then the fault is hardly the examples', and the rest go too


class ForeignCounts(Exception):
    """Another version's analyzer made the model's counts, and a live worker has that version."""


class FeedbackProcessor:
    """Makes one write at a time, and moves the entries' progress on as if it were committed."""

    def __init__(self, worker: WorkerState) -> None:
        self._worker, self._store = worker, worker.store
        self._examples = ExampleWriter(worker)
        self._sizer = lru_cache(MAX_MODELS)(lambda _model: WriteSizer())

    def next_write(
        self, model: str, entries: deque[Entry], status: Status, *, alone: bool
    ) -> Write:
        """With `alone`, the write has one example. Raises `Loading` or `ForeignCounts`."""
        if entries[0].is_void:
            return _drop_void(entries)
        sizer = WriteSizer(1) if alone else self._sizer(model)
        front = list(_front(entries, sizer.examples))
        self._find_retries(front)
        first, feedback = front[0], front[0].feedback
        if first.is_retry:
            return _drop_retry(first)
        if feedback.fault:
            return _reject(first, feedback.fault)
        metadata = self._worker.models.metadata(model, status.epoch)
        needs_counts = feedback.op not in LEAVE_COUNTS_ALONE
        if metadata and needs_counts and (recount := self._make_countable(metadata, sizer)):
            return recount
        if feedback.op:
            return self._operate(first, metadata, sizer, status.time)
        run = list(takewhile(lambda entry: not entry.is_retry, front))
        write = self._examples.next_write(model, metadata, run, sizer, status)
        if first.replaying:
            write.counters.clear()
            write.rejected.clear()
        return write

    def set_aside(self, entry: Entry) -> Write:
        """Makes a dead letter of the example that is next, or of the whole entry if it has none."""
        log.error("workers kept failing on feedback entry %s: setting it aside", entry.id)
        feedback, outcomes, write = entry.feedback, entry.progress.outcomes, Write()
        left = feedback.items[len(outcomes) :]
        if outcomes.count("poison") + 1 < _MOST_POISONS:
            left = left[:1]
        outcomes += ["poison"] * len(left)
        write.dead = [set_aside.example(feedback, item, "poison") for item in left]
        if not left:
            write.dead = [set_aside.whole(feedback, entry.fields, "poison", MESSAGES["poison"])]
            write.finish(entry, _refusal(entry, "poison", MESSAGES["poison"]))
        elif len(outcomes) == len(feedback.items):
            write.finish(entry, receipts.answer(feedback, outcomes, 0))
        else:
            write.save_progress(entry)
        write.counters[DEAD.field(FEEDBACK)] = len(write.dead)
        return write

    def _find_retries(self, entries: list[Entry]) -> None:
        """The first entry with a token is the request, and any other is a retry of it."""
        keys = [each.feedback.retry_key for each in entries if each.is_retry is None]
        keys = [key for key in keys if key]
        stored = self._store.redis.hmget(self._store.keys.tokens(FEEDBACK), keys) if keys else []
        firsts = {key: first.decode() for key, first in zip(keys, stored, strict=True) if first}
        for entry in entries:
            key = entry.feedback.retry_key
            if not entry.is_retry:
                entry.is_retry = bool(key) and firsts.setdefault(key, entry.id) != entry.id

    def _make_countable(self, metadata: ModelMetadata, sizer: WriteSizer) -> Write | None:
        """Counts that another analyzer made are never touched. Gives a recount's next write."""
        serving, being_built = metadata.state.generation, metadata.state.building
        generations = [serving, being_built] if being_built else [serving]
        if building.is_for_another_worker(self._store, metadata.state):
            raise ForeignCounts
        for generation in generations:
            self._worker.models.require_analyzer(generation)
        if any(map(self._store.is_foreign, generations)):
            return Write(change=building.advance(self._store, sizer, metadata))
        return None

    def _operate(
        self, entry: Entry, metadata: ModelMetadata | None, sizer: WriteSizer, now: int
    ) -> Write:
        feedback, progress = entry.feedback, entry.progress
        if feedback.op not in OPERATIONS:
            message = f"`op` must be one of {', '.join(OPERATIONS)}"
            return _reject(entry, Rejected("malformed", message))
        operation = Operation(self._worker, sizer, entry, now)
        try:
            step = OPERATIONS[feedback.op](operation, metadata)
        except ModelError as error:
            return _reject(entry, error)
        write = Write(feedback.model, step.change)
        if step.last and entry.overtaking and feedback.op in REPLACE_THE_MODEL:
            # What it overtook is void now. That is found by reading the stream again.
            write.notes[notes.replaced_by(feedback.model)], write.release = entry.id, True
        if step.last:
            write.follow_up = "rebuild" if step.build_on else ""
            changed = str(progress.changed)
            write.finish(entry, ["status", "ok", "outcome", feedback.op, "changed", changed])
        else:
            write.save_progress(entry)
        return write


def _front(entries: deque[Entry], examples: int) -> Iterator[Entry]:
    """The first entry, and those that may share its write, up to about that many examples."""
    first = entries[0]
    yield first
    for entry in entries:
        alike = (entry.overtaking, entry.replaying) == (first.overtaking, first.replaying)
        if examples <= 0 or not alike or not entry.feedback.items:
            return
        if entry is not first:
            yield entry
        examples -= len(entry.feedback.items) - len(entry.progress.outcomes)


def _drop_retry(entry: Entry) -> Write:
    write = Write()
    write.counters[RETRIES.field(FEEDBACK)] = 1
    write.finish(entry, None)
    return write


def _drop_void(entries: deque[Entry]) -> Write:
    write = Write()
    for entry in takewhile(lambda each: each.is_void, islice(entries, _VOID_A_WRITE)):
        write.counters[LEARNED.field("", "rejected")] += not entry.replaying
        write.finish(entry, _refusal(entry, "model_replaced", MESSAGES["model_replaced"]))
        if entry.feedback.many:  # reading a batch takes a while
            break
    return write


def _reject(entry: Entry, cause: Rejected) -> Write:
    write, message = Write(), str(cause)
    if not entry.replaying:
        write.rejected = [set_aside.whole(entry.feedback, entry.fields, cause.code, message)]
        write.counters[LEARNED.field("", "rejected")] = 1
    write.finish(entry, _refusal(entry, cause.code, message))
    return write


def _refusal(entry: Entry, code: str, message: str) -> list[Any]:
    id = as_key(decode(entry.fields.get(b"id", b""))) or ""
    return ["id", id, "status", "error", "outcome", "rejected", "code", code, "error", message]
