"""The feedback that the learner has read and not yet served, in a queue for each model."""

from collections import deque
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property

import msgspec
from msgspec import Struct

from bayesq.protocol.wire.feedback import Feedback, frees_memory, parse_feedback
from bayesq.protocol.wire.fields import Entries, Fields, entry_order, model_of
from bayesq.worker.learning import notes

_MOST_BYTES = 32 << 20  # past that, the rest of the stream waits unread
_ENTRY_BYTES = 500  # what an entry takes beside its values


class Progress(Struct):
    """How far an entry has got. Whoever holds the lease next carries on from here."""

    outcomes: list[str] = []  # of a batch's items so far: an outcome, or an error code
    position: int = 0  # of an operation
    changed: int = 0


@dataclass(eq=False)
class Entry:
    """An entry of the feedback stream.

    While learning is paused, one that frees memory is `overtaking` its model's earlier feedback.
    It then stays in the stream, and in its turn is `replaying`: applied again, but not answered or
    counted again. So the model ends up as if the order had been kept.
    """

    id: str
    fields: Fields
    progress: Progress
    overtaking: bool = False
    replaying: bool = False
    is_void: bool = False  # it was overtaken by a delete or an import of its model
    is_retry: bool | None = None  # whether its token is an earlier entry's; None until looked up
    is_finished: bool = False
    spared: Set[str] = frozenset()  # ids whose examples the feedback that it overtakes will need

    @cached_property
    def feedback(self) -> Feedback:
        return parse_feedback(self.id, self.fields)

    @cached_property
    def size(self) -> int:
        return _ENTRY_BYTES + sum(map(len, self.fields.values()))

    @property
    def progress_note(self) -> str:
        return (notes.early_progress if self.overtaking else notes.progress)(self.id)


class Backlog:
    """Models take turns. Each model's entries stay in the order of the stream."""

    def __init__(self, stored_notes: dict[str, str], *, paused: bool) -> None:
        self._notes, self._paused = stored_notes, paused
        self._queues: dict[str, deque[Entry]] = {}  # in the order of their turns
        # Models with feedback that waits for the pause to end, and the ids that it has no text for
        self._held_back: dict[str, set[str]] = {}
        self._bytes = 0
        self.last_read = "0"

    def __iter__(self) -> Iterator[tuple[str, deque[Entry]]]:
        return iter(self._queues.items())

    def __bool__(self) -> bool:
        return bool(self._queues)

    @property
    def has_room(self) -> bool:
        return self._bytes < _MOST_BYTES

    def add(self, entries: Entries) -> None:
        for id, fields in entries:
            self.last_read, model = id, model_of(fields)
            entry = Entry(id, fields, Progress(), replaying=notes.answered_early(id) in self._notes)
            entry.is_void = entry_order(id) < entry_order(
                self._notes.get(notes.replaced_by(model), "0")
            )
            entry.overtaking = model in self._held_back
            if self._paused and not entry.is_void and not frees_memory(fields):
                needed = self._held_back.setdefault(model, set())
                needed.update(item.id for item in entry.feedback.items if item.text is None)
                continue
            entry.spared = self._held_back.get(model, frozenset())
            if stored := self._notes.get(entry.progress_note):
                entry.progress = msgspec.json.decode(stored, type=Progress)
            self._queues.setdefault(model, deque()).append(entry)
            self._bytes += entry.size

    def end_turn(self, model: str) -> None:
        """Drops the model's finished entries, and puts the model behind all others."""
        queue = self._queues.pop(model)
        while queue and queue[0].is_finished:
            self._bytes -= queue.popleft().size
        if queue:
            self._queues[model] = queue
