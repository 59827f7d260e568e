"""Asks Redis for entries to classify, and waits for them when there are none."""

import time
from enum import StrEnum
from typing import Any, NamedTuple

from bayesq.protocol.keys import BULK, INBOX, WORKER_GROUP
from bayesq.protocol.presence import LIVENESS_LUA
from bayesq.protocol.scripts import Command, Script, lua
from bayesq.protocol.wakeups import WAKEUPS_LUA
from bayesq.protocol.wire.fields import pairs
from bayesq.protocol.wire.requests import parse_request
from bayesq.worker.classifying.batch import Batch
from bayesq.worker.classifying.waitlist import Waitlist
from bayesq.worker.process.machine import WAIT_MS
from bayesq.worker.process.state import WorkerState
from bayesq.worker.scripts import READING_LUA

HANDED_TO = "for "  # with a worker's name, the consumer that holds entries handed over to it
_TAKE = Script(
    LIVENESS_LUA,
    WAKEUPS_LUA,
    READING_LUA,
    lua(__package__, "take", GROUP=WORKER_GROUP, INBOX=INBOX, BULK=BULK, HANDED_TO=HANDED_TO),
    flags="allow-oom",
)
_BULK_EVERY = 4  # times that a worker asks, however full the inbox is


class Suspects(StrEnum):
    """What to do about entries that a worker held when it died. They may be why it did."""

    REPORT = "report"  # take nothing, and say that there are some
    TAKE = "take"  # take some, and nothing else
    LEAVE = "leave"  # go on without them


class WorkBatch(NamedTuple):
    """What one call of `take.lua` gave."""

    batches: list[Batch]
    more: bool = False  # entries were left for the next call
    suspended: bool = False


class Intake:
    def __init__(self, worker: WorkerState) -> None:
        self._worker, self._keys = worker, worker.namespace.keys
        self._asked = 0
        self._suspects = Suspects.REPORT  # at any other value it holds `retrying_a_crash`
        self._found_suspects = False
        self._wait_from: list[bytes] = []  # the last id seen in the wakeups, the inbox and bulk

    def reset(self) -> None:
        self._found_suspects, self._wait_from = False, []
        self._plan_for_suspects(in_hand=False)

    def commands(self, waitlist: Waitlist, *, is_scoring: bool) -> list[Command]:
        """The last of them takes entries. One before it waits until there may be some."""
        self._asked += 1
        self._plan_for_suspects(in_hand=waitlist.has_crashed_before)
        queues = [queue for queue in (INBOX, BULK) if waitlist.has_room(queue)]
        is_holding, is_bulk_due = is_scoring or bool(waitlist), self._asked % _BULK_EVERY == 0
        take = _TAKE.command(
            self._keys,
            self._worker.name,
            self._worker.timeout_ms,
            self._suspects.value,
            int(is_holding),
            int(is_bulk_due),
            *queues,
        )
        if not self._wait_from or waitlist.has_ready:
            return [take]
        # It reads nothing for good. Redis runs the script as soon as it returns.
        streams = [self._keys.wakeups, *map(self._keys.queue, queues)]
        ids = [self._wait_from[0], *(self._wait_from[1 + (queue == BULK)] for queue in queues)]
        return [("XREAD", "COUNT", 1, "BLOCK", WAIT_MS, "STREAMS", *streams, *ids), take]

    def read(self, reply: list[Any]) -> WorkBatch:
        if not reply:
            self._found_suspects, self._wait_from = False, []
            return WorkBatch([], suspended=True)
        taken, epoch, found, more, self._found_suspects, self._wait_from = reply
        batches = [
            Batch(
                queue.decode(),
                [parse_request(entry.decode(), pairs(fields)) for entry, fields in entries],
                epoch,
                taken,
                time.monotonic(),
                crash_count,
            )
            for queue, entries, crash_count in found
        ]
        return WorkBatch(batches, bool(more))

    def _plan_for_suspects(self, *, in_hand: bool) -> None:
        lock, was_locked = self._worker.retrying_a_crash, self._suspects != Suspects.REPORT
        if in_hand:
            self._suspects = Suspects.LEAVE
        else:
            self._suspects = Suspects.TAKE if self._found_suspects else Suspects.REPORT
        if was_locked and self._suspects == Suspects.REPORT:
            lock.release()
        elif not was_locked and self._suspects != Suspects.REPORT:
            lock.acquire()
