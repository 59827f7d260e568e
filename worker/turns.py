"""Asks Redis for a worker's next work, waiting for it when there is none."""

import secrets
from typing import Any, NamedTuple

from bayesq.producer.connection import Command
from bayesq.producer.wire.fields import Fields, entry_time, pairs
from bayesq.worker.line import Line
from bayesq.worker.link import Link, script

Entries = list[tuple[str, Fields]]
MAX_STRIKES = 4  # workers that an entry may kill: two among its neighbours, then two alone
_TAKE = script("take")
_WAKERS = ("bell", "inbox", "bulk", "feedback")
_BULK_EVERY = 4  # turns, however full the inbox is


class Grant(NamedTuple):
    """The learner's lease, with the feedback that is next."""

    turn: str
    entries: Entries
    strikes: int
    paused: bool
    scanned: str  # entries up to here were looked at while learning was paused
    progress: bytes | None  # through the first entry


class Turn(NamedTuple):
    time: int  # Redis's, in microseconds
    epoch: bytes
    jobs: int
    inbox: Entries
    bulk: Entries
    strikes: int  # workers that died holding the entries above
    grant: Grant | None
    more: bool  # entries were left for the next turn


class Turns:
    def __init__(self, link: Link, worker: str) -> None:
        self._link, self._worker = link, worker
        self._timeout = int(1000 * link.settings.worker_timeout)
        self._wake_after: list[bytes] = []
        self.line = Line(link.pool)
        self._token, self._taken = "", 0
        self._asked_to_learn = False

    def ask(self, wait_ms: int, *, holding: bool, may_learn: bool, learning_failed: bool) -> None:
        """`holding` says that the entries which the worker has are in hand, not lost."""
        prefix, self._token = self._link.prefix, secrets.token_hex(8) if may_learn else ""
        self._taken += 1
        flags = int(learning_failed), int(self._taken % _BULK_EVERY == 0), int(holding)
        commands: list[Command] = [
            ("EVAL", _TAKE, 0, prefix, self._worker, self._timeout, self._token, *flags)
        ]
        after, self._wake_after = self._wake_after[: None if may_learn else 3], []
        self._asked_to_learn, just_freed = may_learn, may_learn and not self._asked_to_learn
        if wait_ms and after and not just_freed:  # else the last turn did not look at feedback
            # Only a doorbell. Redis runs the script as soon as it returns, in the same round trip.
            streams = [prefix + name for name in _WAKERS[: len(after)]]
            commands.insert(0, ("XREAD", "COUNT", 1, "BLOCK", wait_ms, "STREAMS", *streams, *after))
        self.line.send(*commands)

    def receive(self) -> Turn | None:
        """Returns None while RQ's workers are suspended."""
        reply = self.line.receive()
        if not reply:
            return None
        time, epoch, jobs, inbox, bulk, strikes, lease, self._wake_after, more = reply
        grant = None
        if lease:
            entries, failures, paused, scanned, progress = lease
            grant = Grant(
                self._token, _entries(entries), failures, bool(paused), scanned.decode(), progress
            )
        return Turn(time, epoch, jobs, _entries(inbox), _entries(bulk), strikes, grant, bool(more))


def request_time(entry: str, taken: int) -> int:
    """When a request was made, in microseconds. When it was taken orders one millisecond's."""
    start = min(1000 * entry_time(entry), taken)
    return min(taken, start + 999)


def _entries(reply: list[Any]) -> Entries:
    return [(entry.decode(), pairs(flat)) for entry, flat in reply]
