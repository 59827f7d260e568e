"""Getting requests to Redis and answers back, through restarts and failovers."""

import secrets
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redis import RedisError
from redis.exceptions import OutOfMemoryError

from bayesq.producer import connection
from bayesq.producer.calls.outgoing import Outgoing
from bayesq.producer.calls.steps import Abandoned, Call, Send, Sleep
from bayesq.producer.connection import Command
from bayesq.producer.errors import Busy, NoWorker, Timeout, Unavailable
from bayesq.producer.scripts import script, source
from bayesq.producer.settings import Settings
from bayesq.producer.wire.fields import FEEDBACK, PRIVATE, Fields, pairs, results_stream

BLOCK_MS = 500
_IN_FLIGHT = 6  # entries; enough to keep a worker busy while the caller takes results
_RETRY_SECONDS = 60  # workers remember a token for at least twice this
_FIRST_CONTACT_SECONDS = 1
_NO_WORKER_SECONDS = 3  # lets workers reconnect after a restart of Redis

_PROBE = script(source("producer", "probe"), flags="no-writes")


class Session:
    """Holds no state of any one call, so threads and tasks can share it."""

    def __init__(self, settings: Settings, timeout: float | None) -> None:
        self.settings = settings
        self.timeout = float("inf") if timeout is None else timeout
        self._greeted = False

    def send(
        self, *commands: Command, on_retry: Callable[[], None] | None = None
    ) -> Call[list[Any]]:
        """Retries through passing failures, so the commands must be safe to repeat."""
        failing_since, pause = None, 0.02
        while True:
            try:
                if not self._greeted:
                    connection.check_server((yield Send([("HELLO", 2)]))[0])
                    self._greeted = True
                replies: list[Any] = yield Send(commands)
                return replies
            except RedisError as error:
                failing_since = failing_since or time.monotonic()
                patience = _RETRY_SECONDS if self._greeted else _FIRST_CONTACT_SECONDS
                late = time.monotonic() - failing_since > min(patience, self.timeout)
                if late or not (
                    connection.is_passing(error) or isinstance(error, OutOfMemoryError)
                ):
                    raise connection.explain_failure(error, self.settings) from None
            if on_retry:
                on_retry()
            yield Sleep(pause)
            pause = min(2 * pause, 0.5)

    def submit(self, request: Outgoing, results: str = "") -> Call[None]:
        """Queues a request, waiting while the service holds back. `results` must have room."""
        command = request.submission(self.settings, results)
        deadline = time.monotonic() + self.timeout
        while (reply := (yield from self.send(command))[0])[0] == b"refused":
            if time.monotonic() > deadline:
                raise Busy(f"the request was not queued: {reply[1].decode()}")
            yield Sleep(0.1)

    def ask(self, queue: str, **values: Any) -> Call[Fields]:
        """Sends one request and returns its answer."""
        exchange = Exchange(self)
        yield from exchange.put(queue, **values)
        answer = yield from exchange.take()
        yield from exchange.close()
        return answer

    def ask_many(
        self,
        next_request: Callable[[], Call[dict[str, Any] | None]],
        answered: Callable[[Fields], Call[None]],
    ) -> Call[None]:
        """Keeps a few requests under way, and passes on their answers in order."""
        exchange = Exchange(self)
        with suppress(Abandoned):
            while values := (yield from next_request()):
                yield from exchange.put(**values)
                if len(exchange.waiting) >= _IN_FLIGHT:
                    yield from answered((yield from exchange.take()))
            while exchange.waiting:
                yield from answered((yield from exchange.take()))
        yield from exchange.close()


class Vigil:
    """Decides how long to go on waiting for one answer."""

    def __init__(self, session: Session, timeout: float) -> None:
        self._session, self._timeout = session, timeout
        self._started = time.monotonic()
        self._unserved_since: float | None = None

    def remaining(self) -> float:
        return self._started + self._timeout - time.monotonic()

    def check(self, request: Outgoing | None = None) -> Call[bytes]:
        """Raises if waiting is pointless. Returns the state of the request."""
        about = (request.queue, request.retry_key) if request else ()
        probe: Command = ("EVAL", _PROBE, 0, self._session.settings.prefix, *about)
        [(workers, suspended, paused, state)] = yield from self._session.send(probe)
        now, late = time.monotonic(), self.remaining() <= 0
        if workers and not suspended:
            self._unserved_since = None
        else:
            self._unserved_since = self._unserved_since or now
            if late or (not workers and now - self._unserved_since > _NO_WORKER_SECONDS):
                cause = "no worker is running: start one with `bayesq worker` or `bayesq up`"
                raise NoWorker("the workers are suspended: run `rq resume`" if workers else cause)
        if late:
            cause = (
                paused.decode()
                if paused and request and request.queue == FEEDBACK
                else "see `bayesq status`"
            )
            raise Timeout(f"no answer within {self._timeout:g} s: {cause}")
        return bytes(state)


class Exchange:
    """Requests whose answers come to a stream of their own."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._reply_to = PRIVATE + secrets.token_hex(12)
        self._stream = results_stream(session.settings.prefix, self._reply_to)
        self.waiting: deque[Outgoing] = deque()
        self._answers: dict[bytes, Fields] = {}
        self._read: list[bytes] = []

    def put(self, queue: str, **values: Any) -> Call[None]:
        request = Outgoing(queue, reply_to=self._reply_to, **values)
        yield from self._session.submit(request)
        self.waiting.append(request)

    def take(self) -> Call[Fields]:
        """The answer to the oldest request."""
        request, state = self.waiting[0], b"waiting"
        vigil = Vigil(self._session, self._session.timeout)
        while request.token not in self._answers:
            if (yield from self._receive(vigil.remaining())):
                continue
            if state == b"answered":
                raise Unavailable("the request was served, but Redis evicted or expired its answer")
            state = yield from vigil.check(request)
            if state == b"unknown":  # a crash or a failover lost what Redis had accepted
                for each in self.waiting:
                    yield from self._session.submit(each)
        self.waiting.popleft()
        return self._answers.pop(request.token)

    def close(self) -> Call[None]:
        with suppress(RedisError):  # the stream expires anyway
            yield Send([("UNLINK", self._stream)])

    def _receive(self, seconds: float) -> Call[bool]:
        tidy: list[Command] = [("XDEL", self._stream, *self._read)] if self._read else []
        block = max(1, int(min(1000 * seconds, BLOCK_MS)))
        read: Command = ("XREAD", "BLOCK", block, "STREAMS", self._stream, "0")
        *_, reply = yield from self._session.send(*tidy, read)
        entries = reply[0][1] if reply else []
        self._read = [id for id, _ in entries]
        for _, flat in entries:
            answer = pairs(flat)
            self._answers[answer[b"token"]] = answer
        return bool(entries)
