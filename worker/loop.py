"""The serving loop: takes entries from the inbox and from bulk, and answers them."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from bayesq.protocol import connection
from bayesq.protocol.logs import log
from bayesq.protocol.pipelined import PipelinedConnection
from bayesq.protocol.scripts import Command
from bayesq.worker.classifying.answerer import Answered, Answerer
from bayesq.worker.classifying.batch import Batch
from bayesq.worker.classifying.handover import find_worker, hand_over
from bayesq.worker.classifying.intake import Intake, WorkBatch
from bayesq.worker.classifying.waitlist import Waitlist
from bayesq.worker.process.machine import State, StateMachine
from bayesq.worker.process.state import WorkerState

_SUSPENDED_SECONDS = 0.2


class ServingLoop(StateMachine):
    """Goes round ask -> receive -> answer, on one pipelined connection.

    Under a backlog it asks before it answers, so that Redis fetches the next entries and commits
    the last ones while these are scored. Nothing in here waits for a model: requests for one that
    is loading go to the waitlist.
    """

    activity = "classifying"

    def __init__(self, worker: WorkerState) -> None:
        super().__init__(worker)
        self._intake, self._answerer = Intake(worker), Answerer(worker)
        self._connection = PipelinedConnection(self._namespace.pool)
        self._unread = deque[Callable[[Any], None]]()  # what to do with each reply to come
        self._waitlist = Waitlist()
        self._work: WorkBatch | None = None

    def _begin(self) -> State:
        self._connection.reset()
        self._intake.reset()
        self._unread.clear()
        self._waitlist = Waitlist()
        return self._ask

    def _ask(self) -> State:
        if self._worker.stopping.is_set():
            return self._finish
        self._request_work(is_scoring=False)
        return self._receive

    def _receive(self) -> State:
        while self._work is None:
            self._read_reply()
        self._worker.texts_are_backed_up = self._work.more
        if self._worker.redis_is_away:
            self._worker.redis_is_away = False
            log.warning("Redis is back")
        return self._stay_suspended if self._work.suspended else self._answer

    def _answer(self) -> State:
        assert self._work
        work = self._work
        asks_ahead = work.more and not self._worker.stopping.is_set()
        if asks_ahead:
            self._request_work(is_scoring=True)
        self._score_and_commit(work.batches)
        return self._receive if asks_ahead else self._ask

    def _stay_suspended(self) -> State:
        time.sleep(_SUSPENDED_SECONDS)
        return self._ask

    def _finish(self) -> State:
        """Answers what is in hand, before the worker stops."""
        while self._unread:
            self._read_reply()
        if not self._waitlist:
            return None
        self._waitlist.wait()
        self._score_and_commit([])
        return self._finish

    def _request_work(self, *, is_scoring: bool) -> None:
        *waiting, taking = self._intake.commands(self._waitlist, is_scoring=is_scoring)
        self._work = None
        self._unread += [*(lambda _: None for _ in waiting), self._take_work]
        self._connection.send(*waiting, taking)

    def _take_work(self, reply: Any) -> None:
        self._work = self._intake.read(reply)

    def _score_and_commit(self, batches: list[Batch]) -> None:
        for batch in self._waitlist.admit(batches):
            if answered := self._score(batch):
                self._unread.append(partial(self._check_commit, answered))
                self._connection.send(answered.command)

    def _score(self, batch: Batch) -> Answered | None:
        answered, postponed = self._answerer.answer(batch)
        for part, loading in postponed:
            if loading.is_foreign and (heir := self._heir(part)):
                hand_over(self._worker, part, heir)
            else:
                self._waitlist.add(part, loading)
        return answered

    def _heir(self, batch: Batch) -> str | None:
        """Who takes a batch that would wait for a recount, which is too long for a stop."""
        other = find_worker(self._worker, batch.requests[0].model)
        return other or (self._worker.name if self._worker.stopping.is_set() else None)

    def _check_commit(self, answered: Answered, left_out: list[bytes]) -> None:
        """A commit is refused whole if any entry is a retry or now another worker's."""
        while left_out and (rest := self._score(answered.batch.without(left_out))):
            # Not on the pipelined connection, which may be blocked by now.
            answered, left_out = rest, self._run_now(rest.command)

    def _run_now(self, command: Command) -> Any:
        return connection.run(self._namespace.pool, [command])[0]

    def _read_reply(self) -> None:
        self._unread.popleft()(self._connection.receive())
