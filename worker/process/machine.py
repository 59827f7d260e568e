"""Runs each of a worker's activities as a state machine, in a thread of its own."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

from redis.exceptions import OutOfMemoryError, RedisError, ResponseError

from bayesq.protocol.connection import is_passing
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
        self._failed_at, self._pause = 0.0, _FIRST_PAUSE
        self.steps = 0  # so that the heartbeat can tell a machine that hangs

    def start(self) -> None:
        self._thread.start()

    def join(self) -> None:
        self._thread.join()

    @abstractmethod
    def _begin(self) -> State:
        """The first state. It drops whatever was in hand."""

    def _after_refusal(self, error: RedisError) -> State:
        """Redis refused a command for a reason that waiting will not mend."""
        log.error("%s", self._namespace.explain(error))
        # A key of the wrong type needs a person. Any other cause may lie in the request in hand.
        os._exit(os.EX_CONFIG if str(error).startswith("WRONGTYPE") else os.EX_SOFTWARE)

    def _run(self) -> None:
        state: State = self._begin
        while state:
            self.steps += 1
            try:
                state = state()
            except RedisError as error:
                state = self._after_error(error)
            except Exception as error:
                # Another worker retries what was in hand, and isolates it if it is at fault.
                log_failure(self.activity, error)
                os._exit(os.EX_SOFTWARE)

    def _after_error(self, error: RedisError) -> State:
        if str(error).startswith("FORMAT"):
            log.error("%s", self._namespace.explain(error))
            os._exit(os.EX_CONFIG)
        if is_refusal(error):
            return self._after_refusal(error)
        if not self._worker.redis_is_away:
            self._worker.redis_is_away = True
            log.warning("%s; retrying", self._namespace.explain(error))
        is_same_outage = time.monotonic() - self._failed_at < 2 * _LONGEST_PAUSE
        self._pause = min(2 * self._pause, _LONGEST_PAUSE) if is_same_outage else _FIRST_PAUSE
        self._failed_at = time.monotonic()
        return None if self._worker.stopping.wait(self._pause) else self._begin


def is_refusal(error: RedisError) -> bool:
    """Whether a command or a script failed by itself, and not because Redis is away or full."""
    is_ours = str(error).startswith("FORMAT")
    is_reply = isinstance(error, ResponseError) and not isinstance(error, OutOfMemoryError)
    return is_reply and not is_ours and not is_passing(error)
