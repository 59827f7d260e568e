"""Learns and forgets a run of one model's examples, a slice to a write."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

import msgspec

from bayesq.model_store.errors import ModelError
from bayesq.model_store.examples import Version
from bayesq.model_store.recipe import Recipe
from bayesq.model_store.records import MAX_MODELS, Head
from bayesq.model_store.storage.edit import Edit
from bayesq.model_store.storage.feedback import Ledger
from bayesq.model_store.storage.pace import Pace
from bayesq.producer.wire.feedback import Feedback, Item
from bayesq.producer.wire.fields import entry_time
from bayesq.producer.wire.limits import MESSAGES
from bayesq.worker import set_aside
from bayesq.worker.learning import live_quality, retained
from bayesq.worker.learning.lease import Lease, Progress, Write
from bayesq.worker.learning.live_quality import Lesson
from bayesq.worker.turns import request_time

_SLICE_CHARACTERS = 300_000


class Piece(NamedTuple):
    feedback: Feedback
    item: Item


class Run:
    def __init__(
        self, lease: Lease, pace: Pace, index: set_aside.Index, model: str, taken: int
    ) -> None:
        self._lease, self._pace, self._index = lease, pace, index
        self._model, self._taken = model, taken

    def apply(self, entries: list[Feedback], progress: Progress) -> Iterator[None]:
        """Yields after each write. `progress` is that of the first entry."""
        pieces = [Piece(entry, item) for entry in entries for item in entry.items]
        done = len(progress.outcomes)
        while done < len(pieces):
            head = self._lease.models.head(self._model)
            ahead = pieces[done : done + self._pace.examples]
            write, outcomes = self._next_write(head, ahead[: _most(head, ahead)])
            counted_as = self._model if head or write.change else ""
            write.rejected = _rejections(ahead, outcomes)
            for (feedback, _), outcome in zip(ahead, outcomes, strict=False):
                write.counters[f"feedback\n{counted_as}\n{_told(outcome)}"] += 1
                progress.outcomes.append(outcome)
                if len(progress.outcomes) == len(feedback.items):
                    version = self._version(head, write)
                    self._lease.finish(
                        write, feedback, answer(feedback, progress.outcomes, version)
                    )
                    progress = Progress()
            done += len(outcomes)
            if progress.outcomes:
                self._lease.note(write, pieces[done].feedback, progress)
            self._lease.commit(write)
            yield

    def _next_write(self, head: Head | None, pieces: list[Piece]) -> tuple[Write, list[str]]:
        def attempt(size: int) -> tuple[tuple[Write, list[str]], int]:
            edit, write, outcomes = self._edit(head, pieces[:size])
            write.change = edit.change() if edit.touched else None
            return (write, outcomes), edit.size

        return self._pace.fit(len(pieces), attempt)[0]

    def _edit(self, head: Head | None, pieces: list[Piece]) -> tuple[Edit, Write, list[str]]:
        link, store = self._lease.link, self._lease.link.store
        edit = Edit(store, head) if head else Edit.creating(store, self._model, Recipe())
        crowded = not head and link.redis.hlen(f"{link.prefix}models") >= MAX_MODELS
        sound = [piece for piece in pieces if not piece.item.fault]
        edit.load([item.id for _, item in sound])
        by_id = [item.id for feedback, item in sound if feedback.forget or item.text is None]
        seen = retained.find(link, self._model, by_id)
        window = edit.options.window
        overflows = window and edit.state.examples + len(pieces) > window
        ledger = Ledger(edit, store.oldest(edit.state, 2 * len(pieces)) if overflows else [])
        write, outcomes, lessons = Write(self._model), list[str](), []
        if forgets := [item.id for feedback, item in sound if feedback.forget]:
            write.purge = self._index.entries(self._model, forgets)
        for feedback, item in pieces:
            # A text sent after the feedback is not the one that the feedback was about.
            classified = seen.get(item.id)
            if classified and classified.time // 1000 > entry_time(feedback.entry):
                classified = None
            if item.fault:
                outcomes.append(item.fault)
            elif feedback.forget:
                found = ledger.forget(item.id) | bool(classified)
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
                time = request_time(feedback.entry, self._taken)
                new = Version(item.label, time, text, feedback.source, trained=bool(feedback.mode))
                try:
                    outcomes.append(ledger.learn(item.id, new, overwrite=feedback.mode != "train"))
                except ModelError as error:
                    outcomes.append(error.code)
                if outcomes[-1] in ("added", "replaced") and not feedback.mode:
                    lessons.append(Lesson(new, edit.stored(item.id)))
        if head and lessons:
            with suppress(ModelError):  # damaged counts must not keep feedback out
                edit.live = live_quality.hits(self._lease.models.replica(self._model), lessons)
        return edit, write, outcomes

    def _was_set_aside(self, write: Write, id: str) -> bool:
        return bool(write.purge and self._index.entries(self._model, [id]))

    @staticmethod
    def _version(head: Head | None, write: Write) -> int:
        return (head.state.version if head else 0) + bool(write.change)


def answer(feedback: Feedback, outcomes: list[str], version: int) -> list[Any]:
    codes = [outcome if outcome in MESSAGES else None for outcome in outcomes]
    first = next(filter(None, codes), None)
    fields: list[Any] = ["model_version", str(version), "status", "error" if first else "ok"]
    if first:
        fields += "code", first, "error", MESSAGES[first]
    if not feedback.many:
        return [*fields, "id", feedback.items[0].id, "outcome", _told(outcomes[0])]
    columns: dict[str, list[Any]] = {
        "ids": [item.id for item in feedback.items],
        "statuses": ["error" if code else "ok" for code in codes],
        "outcomes": [_told(outcome) for outcome in outcomes],
    }
    if first:
        columns |= {"codes": codes, "errors": [code and MESSAGES[code] for code in codes]}
    kinds = set(columns["outcomes"])
    fields += "outcome", kinds.pop() if len(kinds) == 1 else "mixed" if kinds else "unchanged"
    return fields + [
        part for name, column in columns.items() for part in (name, msgspec.json.encode(column))
    ]


def _rejections(pieces: list[Piece], outcomes: list[str]) -> list[list[Any]]:
    """The entries to set aside, less those that a later piece of the same write forgets."""
    kept: list[tuple[str, list[Any]]] = []
    for (feedback, item), outcome in zip(pieces, outcomes, strict=False):
        if outcome in MESSAGES:
            kept.append((item.id, set_aside.example(feedback, item, outcome)))
        elif feedback.forget:
            kept = [each for each in kept if each[0] != item.id]
    return [fields for _, fields in kept]


def _most(head: Head | None, pieces: list[Piece]) -> int:
    """How many pieces may share a write, as far as can be told before looking at them."""
    lengths = accumulate(len(item.text) if isinstance(item.text, str) else 0 for _, item in pieces)
    most = max(1, len(list(takewhile(lambda total: total <= _SLICE_CHARACTERS, lengths))))
    if not pieces[0].feedback.mode and not pieces[0].feedback.forget:
        # A slice is scored before any of it is learned, so it must be small beside the model.
        most = min(most, max(4, head.state.examples // 2 if head else 0))
    return most


def _newer_text(*texts: Version | retained.Seen | None) -> str | None:
    candidates = [each for each in texts if each]
    return max(candidates, key=lambda each: each.time).text if candidates else None


def _told(outcome: str) -> str:
    return "rejected" if outcome in MESSAGES else outcome
