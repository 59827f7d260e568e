"""The right to write models. Every write goes through here, and fails once it is lost."""

from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct, field

from bayesq.model_store.storage.change import Change, lua
from bayesq.model_store.storage.edit import new_id
from bayesq.producer.wire.answers import heading
from bayesq.producer.wire.feedback import Feedback
from bayesq.worker.line import Line
from bayesq.worker.link import Link, pack, script, wire_values
from bayesq.worker.models import Models
from bayesq.worker.turns import Grant

_LEARN = script("publishing", "learn", before=lua("write"))


class Progress(Struct):
    """How far an entry got. Whoever holds the lease next carries on from here."""

    outcomes: list[str] = []  # of a batch's items so far: an outcome, or an error code
    position: int = 0  # of an operation
    changed: int = 0


class Finished(Struct):
    entry: str
    reply_to: str
    retry_key: str
    answer: list[Any]
    stays: bool


class Write(Struct):
    model: str = ""
    change: Change | None = None
    erase: list[str] = []  # ids whose retained texts go
    purge: dict[str, list[str]] = {}  # set-aside entries that go, by stream
    rejected: list[list[Any]] = []
    dead: list[list[Any]] = []
    counters: Counter[str] = field(default_factory=Counter)
    finished: list[Finished] = []
    place: list[Any] = []  # fields and values of the learner's hash
    follow_up: list[str] = []  # a feedback entry to add
    release: bool = False
    turn: str = ""
    next_turn: str = ""


class LeaseLost(Exception):
    """Another worker is the learner now, or Redis lost this one's last writes."""


class Lease:
    def __init__(self, link: Link, models: Models, grant: Grant, line: Line | None) -> None:
        """With a `line`, the last write is sent on it and not waited for: nothing follows it."""
        self.link, self.models, self._line = link, models, line
        self._turn, self._last_entry = grant.turn, grant.entries[-1][0]
        self.held = True
        self.wary = bool(grant.strikes)  # a learner died lately, perhaps of what comes next
        # While learning is paused, what frees memory is served ahead of its turn. It stays in
        # the stream, and is applied again in its turn, quietly.
        self.ahead = False
        self.quiet = False

    def finish(self, write: Write, feedback: Feedback, answer: list[Any] | None) -> None:
        """Adds the end of an entry to `write`. Without an answer it was a retry."""
        told = answer is not None and not self.quiet
        fields = heading("feedback", feedback) + wire_values(answer or [])
        reply_to, retry_key = (feedback.reply_to, feedback.retry_key) if told else ("", "")
        write.finished.append(Finished(feedback.entry, reply_to, retry_key, fields, self.ahead))
        if self.ahead:
            write.place += "scanned", feedback.entry
        write.release = feedback.entry == self._last_entry

    def note(self, write: Write, feedback: Feedback, progress: Progress) -> None:
        name = f"{'ahead' if self.ahead else 'progress'} {feedback.entry}"
        write.place += wire_values([name, msgspec.json.encode(progress)])

    def pass_over(self, feedback: Feedback) -> None:
        """Leaves the entries up to this one for when learning resumes."""
        self.ahead = True
        last = feedback.entry == self._last_entry
        self.commit(Write(place=["scanned", feedback.entry], release=last))

    def is_lost(self) -> bool:
        turn = self.link.redis.hget(f"{self.link.prefix}learner", "turn")
        return self.held and turn != self._turn.encode()

    def commit(self, write: Write) -> None:
        write.turn, write.next_turn = self._turn, new_id()
        if self.quiet:
            write.counters, write.rejected = Counter(), []
        if write.release and self._line:
            self._line.send(("EVAL", _LEARN, 0, self.link.prefix, pack(write)))
            self.held = False
            return
        strikes = self.link.call(_LEARN, pack(write))
        if strikes < 0:
            raise LeaseLost
        self._turn, self.held, self.wary = write.next_turn, not write.release, bool(strikes)
        if write.change:
            self.models.epoch = write.change.stamp.encode()
