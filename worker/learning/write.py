"""One atomic step of learning, in the form that `lua/learn.lua` takes."""

from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct, field

from bayesq.model_store.storage.change import Change
from bayesq.protocol.wire.answers import heading
from bayesq.protocol.wire.packing import lua_strings
from bayesq.worker.learning import notes
from bayesq.worker.learning.backlog import Entry


class Answer(Struct):
    entry: str
    reply_to: str
    retry_key: str
    fields: list[Any]


class Write(Struct):
    model: str = ""
    change: Change | None = None
    erase: list[str] = []  # ids whose retained texts go
    purge: dict[str, list[str]] = {}  # set-aside entries that go, by stream
    rejected: list[list[Any]] = []
    dead: list[list[Any]] = []
    counters: Counter[str] = field(default_factory=Counter)
    answers: list[Answer] = []
    served: list[str] = []  # entries that leave the stream
    notes: dict[str, str] = {}  # for the learner's hash; "" removes one
    follow_up: str = ""  # an operation to queue for the model
    release: bool = False  # gives up the lease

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
