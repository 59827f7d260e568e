"""Learns and forgets one model's examples, as many as fit a write."""

from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from bayesq.model_store.storage.edit import Edit
from bayesq.model_store.storage.erasures import Erasures
from bayesq.model_store.storage.examples import Version
from bayesq.model_store.storage.feedback import FeedbackRules
from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.storage.store import Store
from bayesq.model_store.storage.write_sizer import WriteSizer
from bayesq.model_store.text.recipe import Recipe
from bayesq.protocol.counters import LEARNED
from bayesq.protocol.errors import ModelError
from bayesq.protocol.limits import MAX_BATCH, MAX_MODELS, MESSAGES
from bayesq.protocol.wire import set_aside
from bayesq.protocol.wire.feedback import Feedback, Item
from bayesq.protocol.wire.fields import id_for, request_time
from bayesq.worker.learning import live_accuracy, receipts, retained
from bayesq.worker.learning.backlog import Entry
from bayesq.worker.learning.lease import Status
from bayesq.worker.learning.live_accuracy import Correction
from bayesq.worker.learning.retained import Classified, Query
from bayesq.worker.learning.set_aside_index import SetAsideIndex
from bayesq.worker.learning.write import Erasing, Write
from bayesq.worker.model_cache import Loading
from bayesq.worker.process.state import WorkerState


class Piece(NamedTuple):
    """One piece of feedback: an item, with the entry that it came in."""

    feedback: Feedback
    item: Item

    @property
    def is_by_id(self) -> bool:
        return self.feedback.forget or self.item.text is None


class ExampleWriter:
    def __init__(self, worker: WorkerState) -> None:
        self._worker = worker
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

        def attempt(size: int) -> tuple[_Draft, int]:
            draft = _Draft(self._worker.store, self._set_aside, model, metadata, pieces[:size])
            draft.apply(status.time)
            if size and not draft.outcomes:
                raise Loading(self._worker.models.a_moment())
            if metadata and draft.corrections:
                with suppress(ModelError):  # damaged counts must not keep feedback out
                    draft.edit.live = self._score(model, draft.corrections, status)
            draft.write.change = draft.edit.change() if draft.edit.touched else None
            return draft, draft.edit.size

        lengths = (len(item.text) if isinstance(item.text, str) else 0 for _, item in pieces)
        draft, _ = sizer.fit(lengths, attempt)
        write, outcomes = draft.write, draft.outcomes
        counted_as = model if metadata or write.change else ""  # any name may have been sent
        write.counters.update(
            LEARNED.field(counted_as, receipts.public_outcome(each)) for each in outcomes
        )
        write.rejected = _rejections(pieces, outcomes)
        version = (metadata.state.version if metadata else 0) + bool(write.change)
        _hand_out(outcomes, entries, write, version)
        return write

    def _score(self, model: str, corrections: list[Correction], status: Status) -> dict[str, str]:
        with self._worker.models.borrow(model, status.epoch) as replica:
            return live_accuracy.hits(replica, corrections)


class _Draft:
    """Pieces of feedback, applied in memory. It reads all that they need beforehand."""

    def __init__(
        self,
        store: Store,
        index: SetAsideIndex,
        model: str,
        metadata: ModelMetadata | None,
        pieces: list[Piece],
    ) -> None:
        self.edit = Edit(store, metadata) if metadata else Edit.creating(store, model, Recipe())
        self.write, self.outcomes, self.corrections = Write(model), list[str](), list[Correction]()
        self._pieces, self._index = pieces, index
        self._has_no_room = not metadata and store.model_count() >= MAX_MODELS
        self._erased: set[str] = set()  # ids whose classified texts this write erases

        sound = [piece for piece in pieces if not piece.item.fault]
        self.edit.load([item.id for _, item in sound])
        queries = [self._query(piece) for piece in sound if piece.item.has_own_id or piece.is_by_id]
        self._classified = retained.find(store.namespace, model, queries)
        self._erasures = Erasures(store, model)
        self._erasures.load((item.id, item.text or "") for feedback, item in sound if feedback.mode)
        window = self.edit.options.window
        overflows = window and self.edit.state.examples + len(pieces) > window
        oldest = store.page(self.edit.state, 0, 2 * len(pieces)) if overflows else []
        self._rules = FeedbackRules(self.edit, oldest)

    def apply(self, now: int) -> None:
        """Stops early at a piece that has to wait for this write, or for a text in a queue."""
        for piece in self._pieces:
            feedback, item = piece
            classified = None if item.fault else self._classified.get(self._query(piece))
            is_unsettled = classified and classified.text is None and not feedback.forget
            if piece.is_by_id and not item.fault and (is_unsettled or item.id in self._erased):
                break
            if item.fault:
                self.outcomes.append(item.fault)
            elif feedback.forget:
                self.outcomes.append(self._forget(piece, classified))
            else:
                self.outcomes.append(self._learn(piece, classified, now))
        self.write.erasures = self._erasures.change()
        if forgotten := [each.id for each in self.write.erase if each.why == "forget"]:
            self.write.purge = self._index.purge(self.write.model, forgotten)
            self._count_set_aside_as_found(self.write.purge.ids)

    def _query(self, piece: Piece) -> Query:
        feedback, item = piece
        has_text = feedback.forget or item.text or self.edit.stored(item.id)
        return Query(item.id, feedback.position, feedback.forget, not has_text)

    def _forget(self, piece: Piece, classified: Classified | None) -> str:
        feedback, item = piece
        texts = [classified.text] if classified and classified.text else []
        # A text alone stands for itself with any fields.
        for id in item.id, *([] if item.has_own_id else self.edit.variants(item.id)):
            example = self.edit.get(id)
            texts += [version.text for version in example.versions()] if example else []
            self._rules.forget(id)
            self._erase(Erasing(id, feedback.position, "forget", item.has_own_id))
        self._erasures.add(item.id, texts)
        return "forgotten" if texts else "not_found"

    def _learn(self, piece: Piece, classified: Classified | None, now: int) -> str:
        feedback, item = piece
        example = self.edit.get(item.id)
        named = classified if classified and classified.is_newer_than(example) else example
        if not (text := item.text or (named and named.text)):
            return "unknown_id"
        if feedback.mode and self._erasures.covers(item.id, text, example):
            return "erased"
        if self._has_no_room:
            return "too_many_models"
        time = request_time(feedback.entry, now)
        fields = item.fields
        if fields is None:  # the text keeps those that it has
            fields = named.fields if named and named.text == text else None
        label = self.edit.options.current_name(item.label)
        new = Version(label, time, text, feedback.source, bool(feedback.mode), fields or {})
        try:
            outcome = self._rules.learn(item.id, new, overwrite=feedback.mode != "train")
        except ModelError as error:
            return error.code
        if outcome not in ("added", "replaced"):
            return outcome
        is_other = classified and (classified.text, classified.fields or {}) != (text, new.fields)
        if classified and is_other:  # the id names the example from now on
            self._erase(Erasing(item.id, feedback.position, "replace", classified.is_queued))
        if not feedback.mode:
            self._erasures.lift(item.id, text)
            self.corrections.append(Correction(new, self.edit.stored(item.id)))
        return outcome

    def _erase(self, erasing: Erasing) -> None:
        self.write.erase.append(erasing)
        self._erased.add(erasing.id)

    def _count_set_aside_as_found(self, ids: list[str]) -> None:
        for at, (outcome, (_, item)) in enumerate(zip(self.outcomes, self._pieces, strict=False)):
            if outcome == "not_found" and item.id in ids:
                self.outcomes[at] = "forgotten"


def _hand_out(outcomes: list[str], entries: list[Entry], write: Write, version: int) -> None:
    """Gives each entry its items' outcomes, and ends it if they are all in."""
    remaining = iter(outcomes)
    for entry in entries:
        done, due = entry.progress.outcomes, len(entry.feedback.items)
        done += islice(remaining, due - len(done))
        if len(done) < due:
            if done:
                write.save_progress(entry)
            return
        write.finish(entry, receipts.answer(entry.feedback, done, version))


def _rejections(pieces: list[Piece], outcomes: list[str]) -> list[list[Any]]:
    """The entries to set aside, less those that a later piece of the same write forgets."""
    kept: list[tuple[set[str], list[Any]]] = []  # with the ids that forget it
    for (feedback, item), outcome in zip(pieces, outcomes, strict=False):
        if outcome in MESSAGES:
            ids = {item.id, id_for(item.text)} if isinstance(item.text, str) else {item.id}
            kept.append((ids, set_aside.example(feedback, item, outcome)))
        elif feedback.forget:
            kept = [each for each in kept if item.id not in each[0]]
    return [fields for _, fields in kept]


def _most(feedback: Feedback, metadata: ModelMetadata | None) -> int:
    """Live accuracy scores a write before it is learned, so it must be small beside the model."""
    is_scored = not (feedback.mode or feedback.forget)
    return max(4, metadata.state.examples // 2 if metadata else 0) if is_scored else MAX_BATCH
