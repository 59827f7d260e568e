"""The learner: holds the lease while feedback waits, and lets models take turns at writing."""

import time
from collections import deque
from concurrent.futures import Future
from typing import Any

from redis import RedisError

from bayesq.protocol import memory
from bayesq.protocol.limits import MAX_CRASHES
from bayesq.protocol.logs import log, log_failure
from bayesq.worker.learning import lease, notes
from bayesq.worker.learning.backlog import Backlog, Entry
from bayesq.worker.learning.lease import Lease
from bayesq.worker.learning.processor import FeedbackProcessor, ForeignCounts
from bayesq.worker.learning.write import Write
from bayesq.worker.model_cache import Loading
from bayesq.worker.pause import update_pause
from bayesq.worker.process.machine import WAIT_MS, State, StateMachine, is_refusal
from bayesq.worker.process.state import WorkerState

_POLL_SECONDS = 0.1  # for a lease that another worker holds
_STEP_ASIDE_SECONDS = 1.0
_READ_AHEAD_SECONDS = 0.02  # between two writes
# Under a backlog of texts, feedback gathers for some times as long as its last write took, since
# a write of five pieces costs little more than a write of one.
_GATHER_TIMES, _GATHER_SECONDS = 20, 0.06
_MEASURE_BYTES = 2 << 20  # even with no maxmemory, since one may just have been set


class Learner(StateMachine):
    """Goes acquire -> choose -> write -> choose -> write, until the stream is empty.

    Each write serves one model for some milliseconds, and its reply brings the entries that have
    come meanwhile. So a long operation on one model delays the others by one write at a time.
    """

    activity = "learning"
    _lease: Lease
    _backlog: Backlog
    _turn: tuple[str, deque[Entry]]  # the model that writes next, and its entries

    def __init__(self, worker: WorkerState) -> None:
        super().__init__(worker)
        self._processor = FeedbackProcessor(worker)
        self._loading: dict[str, Future[Any]] = {}
        self._has_failed = False
        self._paused = False
        self._unmeasured = 0  # bytes written since it last looked at Redis's memory

    def _begin(self) -> State:
        return self._acquire

    def _acquire(self) -> State:
        """Waits for feedback, and takes the lease."""
        if self._worker.stopping.is_set():
            return None
        granted = lease.acquire(self._worker, has_failed=self._has_failed)
        self._has_failed = False
        if not isinstance(granted, Lease):
            time.sleep(_POLL_SECONDS if granted == "taken" else 0)
            return self._acquire
        self._lease, self._paused, self._loading = granted, granted.status.paused, {}
        self._backlog = Backlog(granted.notes, paused=self._paused)
        self._backlog.add(granted.status.entries)
        return self._choose

    def _choose(self) -> State:
        """Picks the model whose turn it is."""
        if not self._lease.is_held:
            return self._acquire
        status = self._lease.status
        if self._worker.stopping.is_set() or status.suspended or status.paused != self._paused:
            return self._release
        self._loading = {model: load for model, load in self._loading.items() if not load.done()}
        for turn in self._backlog:
            if turn[0] not in self._loading:
                self._turn = turn
                return self._write_alone if notes.ISOLATING in self._lease.notes else self._write
        return self._wait

    def _write(self) -> State:
        """Makes and commits the chosen model's next write."""
        (model, entries), started = self._turn, time.monotonic()
        # One more than is noted, since the crash that began the isolating had no suspect.
        if 1 + int(self._lease.notes.get(notes.crashes(model), 0)) >= MAX_CRASHES:
            self._commit_turn(self._processor.set_aside(entries[0]))
            return self._choose
        try:
            alone = notes.ISOLATING in self._lease.notes
            write = self._processor.next_write(model, entries, self._lease.status, alone=alone)
            has_caught_up = entries[-1].is_finished
            self._commit_turn(write)
        except Loading as loading:
            self._loading[model] = loading.future
            return self._choose
        except ForeignCounts:
            return self._step_aside
        except Exception as error:
            return self._after_failure(error)
        if has_caught_up and self._worker.texts_are_backed_up:
            time.sleep(min(_GATHER_TIMES * (time.monotonic() - started), _GATHER_SECONDS))
            self._commit(Write())
        # Learning can fill a small server between two rounds of upkeep.
        self._unmeasured += write.size
        most = min(self._worker.memory.limit / 200 or _MEASURE_BYTES, _MEASURE_BYTES)
        return self._measure if self._unmeasured > most else self._choose

    def _measure(self) -> State:
        self._unmeasured, self._worker.memory = 0, memory.measure(self._namespace)
        if update_pause(self._namespace, self._worker.memory):
            self._commit(Write())  # so that the lease's status has the pause
        return self._choose

    def _write_alone(self) -> State:
        """After a crash: says which model it is about to work on, in case it crashes again."""
        with self._worker.retrying_a_crash:
            self._commit(Write(notes={notes.SUSPECT: self._turn[0]}))
            return self._write() if self._lease.is_held else self._acquire

    def _wait(self) -> State:
        """All that it has read waits for a load, or for the end of a pause."""
        keys = self._namespace.keys
        streams: dict[str, str | bytes] = {keys.wakeups: self._lease.status.last_wakeup}
        if self._backlog.has_room:
            streams[keys.feedback] = self._backlog.last_read
        self._namespace.redis.xread(streams, count=1, block=WAIT_MS)
        self._commit(Write())
        return self._choose

    def _step_aside(self) -> State:
        """Leaves the lease for a while to a worker that has the model's analyzer."""
        self._commit(Write(release=True))
        self._worker.stopping.wait(_STEP_ASIDE_SECONDS)
        return self._acquire

    def _release(self) -> State:
        """A lease that is not released counts as a crash."""
        self._commit(Write(release=True))
        return self._acquire

    def _after_failure(self, error: Exception) -> State:
        """An error counts like a crash, so that feedback which keeps causing one is set aside."""
        if isinstance(error, RedisError) and not is_refusal(error):
            raise error
        # Without the lease, the model may change under any read. That is nobody's fault.
        self._has_failed = not self._lease.is_lost()
        if self._has_failed and (refusal := self._namespace.explain(error)):
            log.error("learning failed: %s", refusal)
        elif self._has_failed:
            log_failure("learning", error)
        return self._acquire

    def _commit_turn(self, write: Write) -> None:
        model = self._turn[0]
        if left := int(self._lease.notes.get(notes.ISOLATING, 0)):
            write.notes |= {notes.SUSPECT: "", notes.crashes(model): ""}
            write.notes[notes.ISOLATING] = str(left - 1 or "")
        self._commit(write)
        self._backlog.end_turn(model)

    def _commit(self, write: Write) -> None:
        """Then reads on for a moment, to find other models' feedback behind a large backlog."""
        deadline = None
        while self._lease.is_held:
            has_room = self._backlog.has_room
            self._lease.commit(write, self._backlog.last_read if has_room else None)
            self._backlog.add(self._lease.status.entries)
            write, deadline = Write(), deadline or time.monotonic() + _READ_AHEAD_SECONDS
            if not self._lease.status.more or time.monotonic() > deadline:
                return
