"""Runs each of a worker's activities as a state machine, in a thread of its own."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

from redis import RedisError

from bayesq.protocol.connection import explain_failure
from bayesq.protocol.logs import log, log_failure
from bayesq.worker.process.state import WorkerState

State: TypeAlias = "Callable[[], State] | None"

WAIT_MS = 400  # the longest that a state blocks on Redis, so that a stop is noticed soon
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5


class StateMachine(ABC):
    """A state is a method that does one step and returns the next state, or None at the end.

    When Redis fails, the machine starts over. Nothing is lost by that: work stays in Redis until
    the script that finishes it has run.
    """

    activity: str  # for the log

    def __init__(self, worker: WorkerState) -> None:
        self._worker, self._namespace = worker, worker.namespace
        self._thread = threading.Thread(target=self._run, name=self.activity, daemon=True)
        self.steps = 0  # so that the heartbeat can tell a machine that hangs

    def start(self) -> None:
        self._thread.start()

    def join(self) -> None:
        self._thread.join()

    @abstractmethod
    def _begin(self) -> State:
        """The first state. It drops whatever was in hand."""

    def _run(self) -> None:
        state: State = self._begin
        pause = 0.0
        while state:
            self.steps += 1
            try:
                state = state()
            except RedisError as error:
                self._report_outage(error)
                pause = min(2 * pause or _FIRST_PAUSE, _LONGEST_PAUSE)
                time.sleep(pause)
                state = None if self._worker.stopping.is_set() else self._begin
            except Exception as error:
                # Another worker retries what was in hand, and isolates it if it is at fault.
                log_failure(self.activity, error)
                os._exit(os.EX_SOFTWARE)

    def _report_outage(self, error: RedisError) -> None:
        failure = explain_failure(error, self._namespace.settings)
        if str(error).startswith("FORMAT"):
            log.error("%s", failure)
            os._exit(os.EX_CONFIG)
        if not self._worker.redis_is_away:
            self._worker.redis_is_away = True
            log.warning("%s; retrying", failure)
