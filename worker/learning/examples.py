"""Learns and forgets one model's examples, as many as fit a write."""

from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from bayesq.model_store.storage.edit import Edit
from bayesq.model_store.storage.examples import Version
from bayesq.model_store.storage.feedback import FeedbackRules
from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.storage.write_sizer import WriteSizer
from bayesq.model_store.text.recipe import Recipe
from bayesq.protocol.counters import LEARNED
from bayesq.protocol.errors import ModelError
from bayesq.protocol.limits import MAX_BATCH, MAX_MODELS, MESSAGES
from bayesq.protocol.wire import set_aside
from bayesq.protocol.wire.feedback import Feedback, Item
from bayesq.protocol.wire.fields import entry_time, request_time
from bayesq.worker.learning import live_accuracy, receipts, retained
from bayesq.worker.learning.backlog import Entry
from bayesq.worker.learning.lease import Status
from bayesq.worker.learning.live_accuracy import Correction
from bayesq.worker.learning.set_aside_index import SetAsideIndex
from bayesq.worker.learning.write import Write
from bayesq.worker.process.state import WorkerState


class Piece(NamedTuple):
    """One piece of feedback: an item, with the entry that it came in."""

    feedback: Feedback
    item: Item


class ExampleWriter:
    def __init__(self, worker: WorkerState) -> None:
        self._worker, self._store = worker, worker.store
        self._set_aside = SetAsideIndex(worker.namespace)

    def next_write(
        self,
        model: str,
        metadata: ModelMetadata | None,
        entries: list[Entry],
        sizer: WriteSizer,
        status: Status,
    ) -> Write:
        """Serves the next of the entries' items, and ends each entry whose items are all served."""
        unserved = (
            Piece(entry.feedback, item)
            for entry in entries
            for item in entry.feedback.items[len(entry.progress.outcomes) :]
        )
        pieces = list(islice(unserved, min(sizer.examples, _most(entries[0].feedback, metadata))))

        def attempt(size: int) -> tuple[tuple[Write, list[str]], int]:
            edit, write, outcomes = self._edit(model, metadata, pieces[:size], status)
            write.change = edit.change() if edit.touched else None
            return (write, outcomes), edit.size

        lengths = (len(item.text) if isinstance(item.text, str) else 0 for _, item in pieces)
        (write, outcomes), _ = sizer.fit(lengths, attempt)
        counted_as = model if metadata or write.change else ""  # any name may have been sent
        write.counters.update(
            LEARNED.field(counted_as, receipts.public_outcome(each)) for each in outcomes
        )
        write.rejected = _rejections(pieces, outcomes)
        version = (metadata.state.version if metadata else 0) + bool(write.change)
        remaining = iter(outcomes)
        for entry in entries:
            done, due = entry.progress.outcomes, len(entry.feedback.items)
            done += islice(remaining, due - len(done))
            if len(done) < due:
                if done:
                    write.save_progress(entry)
                break
            write.finish(entry, receipts.answer(entry.feedback, done, version))
        return write

    def _edit(
        self, model: str, metadata: ModelMetadata | None, pieces: list[Piece], status: Status
    ) -> tuple[Edit, Write, list[str]]:
        store = self._store
        edit = Edit(store, metadata) if metadata else Edit.creating(store, model, Recipe())
        crowded = not metadata and store.model_count() >= MAX_MODELS
        sound = [piece for piece in pieces if not piece.item.fault]
        edit.load([item.id for _, item in sound])
        by_id = [item.id for feedback, item in sound if feedback.forget or item.text is None]
        seen = retained.find(store.namespace, model, by_id)
        window = edit.options.window
        overflows = window and edit.state.examples + len(pieces) > window
        rules = FeedbackRules(edit, store.oldest(edit.state, 2 * len(pieces)) if overflows else [])
        write, outcomes, corrections = Write(model), list[str](), []
        if forgets := [item.id for feedback, item in sound if feedback.forget]:
            write.purge = self._set_aside.entries(model, forgets)
        for feedback, item in pieces:
            # A text sent after the feedback is not the one that the feedback was about.
            classified = seen.get(item.id)
            if classified and classified.time // 1000 > entry_time(feedback.entry):
                classified = None
            if item.fault:
                outcomes.append(item.fault)
            elif feedback.forget:
                found = rules.forget(item.id) | bool(classified)
                found |= item.id not in write.erase and self._was_set_aside(write, item.id)
                outcomes.append("forgotten" if found else "not_found")
                if classified or item.id not in seen:
                    write.erase.append(item.id)
                    seen.pop(item.id, None)
            elif not (text := item.text or _newer_text(edit.get(item.id), classified)):
                outcomes.append("unknown_id")
            elif crowded:
                outcomes.append("too_many_models")
            else:
                time = request_time(feedback.entry, status.time)
                new = Version(item.label, time, text, feedback.source, trained=bool(feedback.mode))
                try:
                    outcomes.append(rules.learn(item.id, new, overwrite=feedback.mode != "train"))
                except ModelError as error:
                    outcomes.append(error.code)
                if outcomes[-1] in ("added", "replaced") and not feedback.mode:
                    corrections.append(Correction(new, edit.stored(item.id)))
        if metadata and corrections:
            # Damaged counts must not keep feedback out.
            with suppress(ModelError), self._worker.models.borrow(model, status.epoch) as replica:
                edit.live = live_accuracy.hits(replica, corrections)
        return edit, write, outcomes

    def _was_set_aside(self, write: Write, id: str) -> bool:
        return bool(write.purge and self._set_aside.entries(write.model, [id]))


def _rejections(pieces: list[Piece], outcomes: list[str]) -> list[list[Any]]:
    """The entries to set aside, less those that a later piece of the same write forgets."""
    kept: list[tuple[str, list[Any]]] = []
    for (feedback, item), outcome in zip(pieces, outcomes, strict=False):
        if outcome in MESSAGES:
            kept.append((item.id, set_aside.example(feedback, item, outcome)))
        elif feedback.forget:
            kept = [each for each in kept if each[0] != item.id]
    return [fields for _, fields in kept]


def _most(feedback: Feedback, metadata: ModelMetadata | None) -> int:
    """Live accuracy scores a write before it is learned, so it must be small beside the model."""
    is_scored = not (feedback.mode or feedback.forget)
    return max(4, metadata.state.examples // 2 if metadata else 0) if is_scored else MAX_BATCH


def _newer_text(*texts: Version | retained.Seen | None) -> str | None:
    candidates = [each for each in texts if each]
    return max(candidates, key=lambda each: each.time).text if candidates else None
