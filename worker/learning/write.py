"""One atomic step of learning, in the form that `lua/learn.lua` takes."""

from collections import Counter
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from bayesq.model_store.storage.change import Change
from bayesq.model_store.storage.erasures import ErasureChange
from bayesq.protocol.wire.answers import heading
from bayesq.protocol.wire.packing import lua_strings
from bayesq.worker.learning import notes
from bayesq.worker.learning.backlog import Entry
from bayesq.worker.learning.set_aside_index import Purge


class Answer(Struct):
    entry: str
    reply_to: str
    retry_key: str
    fields: list[Any]


class Erasing(Struct):
    """Erases the classified texts that were sent under an id before a piece of feedback."""

    id: str
    position: str
    why: Literal["forget", "replace"]
    may_be_queued: bool


class Write(Struct):
    model: str = ""
    change: Change | None = None
    erasures: ErasureChange | None = None
    erase: list[Erasing] = []
    purge: Purge | None = None
    rejected: list[list[Any]] = []
    dead: list[list[Any]] = []
    counters: Counter[str] = field(default_factory=Counter)
    answers: list[Answer] = []
    served: list[str] = []  # entries that leave the stream
    notes: dict[str, str] = {}  # for the learner's hash; "" removes one
    follow_up: str = ""  # an operation to queue for the model
    release: bool = False  # gives up the lease

    @property
    def size(self) -> int:
        """About how many bytes it adds to Redis."""
        return self.change.size if self.change else 0

    def save_progress(self, entry: Entry) -> None:
        self.notes[entry.progress_note] = msgspec.json.encode(entry.progress).decode()

    def finish(self, entry: Entry, answer: list[Any] | None) -> None:
        """Ends an entry. Without an answer, it was a retry."""
        feedback, entry.is_finished = entry.feedback, True
        if answer is not None and not entry.replaying:
            fields = heading("feedback", feedback) + lua_strings(answer)
            self.answers.append(Answer(entry.id, feedback.reply_to, feedback.retry_key, fields))
        self.notes[entry.progress_note] = ""
        if entry.overtaking and answer is not None:
            self.notes[notes.answered_early(entry.id)] = "1"
            return
        self.served.append(entry.id)
        self.notes[notes.answered_early(entry.id)] = ""
        self.notes[notes.early_progress(entry.id)] = ""
