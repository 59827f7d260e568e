"""A worker's loop over the streams. Each step classifies, learns a slice, and tidies a little."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from redis import RedisError

from bayesq.model_store.records import Head
from bayesq.producer.connection import explain_failure
from bayesq.producer.errors import ConfigError
from bayesq.producer.wire.fields import BULK, INBOX
from bayesq.worker.classifying.answerer import Answerer
from bayesq.worker.classifying.outbox import Outbox
from bayesq.worker.learning.learner import Learner
from bayesq.worker.link import Link
from bayesq.worker.logs import log, log_failure
from bayesq.worker.models import Models
from bayesq.worker.presence import Presence
from bayesq.worker.turns import Turn, Turns
from bayesq.worker.upkeep import Upkeep

_UPKEEP_SECONDS = 1.0
_SUSPENDED_SECONDS = 0.2
# Under a backlog of texts, feedback gathers for some times as long as its last write took, since
# a write of five pieces costs little more than a write of one.
_GATHER_TIMES, _GATHER_SECONDS = 20, 0.06


class Service:
    def __init__(
        self, link: Link, presence: Presence, request_tuning: Callable[[Head], object]
    ) -> None:
        self.link, self._presence = link, presence
        self.models = Models(link.store)
        self.answerer = Answerer(link, self.models, presence.facts.name)
        self._outbox = Outbox(self.answerer, link.pool)
        self._turns = Turns(link, presence.facts.name)
        self._learner = Learner(link, self.models)
        self._upkeep = Upkeep(link, request_tuning)
        self._learning: Iterator[None] | None = None
        self._tidying: Iterator[None] | None = None
        self._learning_failed = False
        self._upkeep_due = self._learning_due = 0.0
        self._backoff = 0.0
        self.suspended = False
        self.jobs_waiting = 0

    def step(self, wait_ms: int) -> bool:
        """Waits up to `wait_ms` for work. Returns whether there was any in the streams."""
        self._presence.progressed = True
        try:
            worked = self._step(wait_ms)
        except RedisError as error:
            self._ride_out(error)
            return False
        if self._backoff:
            log.warning("Redis is back")
            self._backoff = 0
        return worked

    def finish(self) -> None:
        """Publishes the answers in hand, before the worker stops."""
        with suppress(RedisError):
            if self._turns.line.busy:
                self._step(0, last=True)
            self._outbox.flush()
            self._learner.step_down()

    def refresh(self) -> None:
        """For work that came after the last turn: it must see all feedback applied before it."""
        self.models.epoch = self.link.store.epoch()

    def _step(self, wait_ms: int, *, last: bool = False) -> bool:
        if not self._turns.line.busy:
            busy = self._learning or self._tidying or self._outbox.busy
            self._ask(0 if busy else wait_ms, holding=self._outbox.busy)
        turn = self._turns.receive()
        self._outbox.send()
        self.suspended, self.jobs_waiting = turn is None, turn.jobs if turn else 0
        if turn is None:
            self._learning = None
            self._outbox.flush()
            time.sleep(_SUSPENDED_SECONDS)
            return False
        self.models.epoch = turn.epoch
        self.answerer.set_clock(turn.time)
        # Under a backlog, Redis fetches the next turn while this one's last batch is scored.
        # Never before a write to a model, which would leave that turn's epoch out of date.
        ask_ahead, only_inbox = (
            turn.more and not last,
            not (turn.bulk or turn.grant or self._learning),
        )
        if turn.inbox:
            if ask_ahead and only_inbox:
                self._ask(0, holding=True)
            self._outbox.hold(INBOX, turn.inbox, turn.strikes)
            if not only_inbox:
                self._outbox.send()
        worked = self._learn(turn)
        if turn.bulk:
            if ask_ahead:
                self._ask(0, holding=True)
            self._outbox.hold(BULK, turn.bulk, turn.strikes)
        if not turn.more:
            self._outbox.flush()
        self._tidy()
        return worked or bool(turn.inbox or turn.bulk)

    def _ask(self, wait_ms: int, *, holding: bool) -> None:
        due = max(self._learner.stands_back_until, self._learning_due if holding else 0)
        may_learn = not self._learning and time.monotonic() >= due
        if may_learn:
            self._learner.settle()
        self._turns.ask(
            wait_ms, holding=holding, may_learn=may_learn, learning_failed=self._learning_failed
        )

    def _learn(self, turn: Turn) -> bool:
        if turn.grant:
            self._learning = self._learner.work(turn.grant, turn.time, hurried=turn.more)
            self._learning_failed = False
        if not self._learning:
            return False
        started = time.monotonic()
        try:
            self._learning = _advanced(self._learning)
            ended = time.monotonic()
            self._learning_due = ended + min(_GATHER_TIMES * (ended - started), _GATHER_SECONDS)
        except RedisError:
            raise
        except Exception as error:
            log_failure("learning", error)
            self._learning, self._learning_failed = None, True
        return True

    def _tidy(self) -> None:
        if not self._tidying and time.monotonic() >= self._upkeep_due:
            self._upkeep_due = time.monotonic() + _UPKEEP_SECONDS
            self._tidying = self._upkeep.round()
            self.models.tend(self.link.settings.model_idle_seconds)
            self._presence.facts.sync_lag = self.models.take_lag()
        if self._tidying:
            tidying, self._tidying = self._tidying, None
            self._tidying = _advanced(tidying)
            self.answerer.budgets = self._upkeep.budgets

    def _ride_out(self, error: RedisError) -> None:
        """Whatever was in hand is still in Redis, and comes back with a later turn."""
        if str(error).startswith("FORMAT"):
            raise ConfigError(str(error).removeprefix("FORMAT ")) from None
        if not self._backoff:
            log.warning("%s; retrying", explain_failure(error, self.link.settings))
        self._learning, self.jobs_waiting = None, 0
        self._outbox.give_up()
        self._turns.line.hang_up()
        self._learner.line.hang_up()
        self._backoff = min(2 * self._backoff or 0.02, 0.5)
        time.sleep(self._backoff)


def _advanced(work: Iterator[None]) -> Iterator[None] | None:
    """Does the next slice of `work`, and returns it unless it is over."""
    return None if next(work, StopIteration) else work
