"""Getting requests to Redis and answers back, through restarts and failovers."""

import secrets
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from redis import RedisError
from redis.exceptions import OutOfMemoryError

from bayesq.producer.calls.outgoing import OutgoingRequest
from bayesq.producer.calls.steps import Abandoned, Call, Send, Sleep
from bayesq.protocol import connection
from bayesq.protocol.errors import Busy, NoWorker, Timeout, Unavailable
from bayesq.protocol.keys import FEEDBACK
from bayesq.protocol.scripts import Command, Script, lua
from bayesq.protocol.settings import Settings
from bayesq.protocol.wire.fields import PRIVATE, Fields, pairs

BLOCK_MS = 500
_IN_FLIGHT = 6  # entries; enough to keep a worker busy while the caller takes results
_RETRY_SECONDS = 60  # workers remember a token for at least twice this
_FIRST_CONTACT_SECONDS = 1
_NO_WORKER_SECONDS = 3  # lets workers reconnect after a restart of Redis

_PROBE = Script(lua("bayesq.producer", "probe", FEEDBACK=FEEDBACK), flags="no-writes")


class ServiceState(NamedTuple):
    workers: int
    suspended: int
    paused: bytes | None  # why, if the request is feedback and learning is
    request: bytes  # "waiting", "answered" or "unknown"


class Session:
    """A client's way to Redis. It holds no state of any one call, so threads and tasks share it."""

    def __init__(self, settings: Settings, timeout: float | None) -> None:
        self.settings, self.keys = settings, settings.keys
        self.timeout = float("inf") if timeout is None else timeout
        self._server_checked = False

    def send(
        self, *commands: Command, on_retry: Callable[[], None] | None = None
    ) -> Call[list[Any]]:
        """Retries through passing failures, so the commands must be safe to repeat."""
        failing_since, pause = None, 0.02
        while True:
            try:
                if not self._server_checked:
                    connection.check_server((yield Send([("HELLO", 2)]))[0])
                    self._server_checked = True
                replies: list[Any] = yield Send(commands)
                return replies
            except RedisError as error:
                failing_since = failing_since or time.monotonic()
                patience = _RETRY_SECONDS if self._server_checked else _FIRST_CONTACT_SECONDS
                late = time.monotonic() - failing_since > min(patience, self.timeout)
                if late or not (
                    connection.is_passing(error) or isinstance(error, OutOfMemoryError)
                ):
                    raise connection.explain_failure(error, self.settings) from None
            if on_retry:
                on_retry()
            yield Sleep(pause)
            pause = min(2 * pause, 0.5)

    def submit(self, request: OutgoingRequest, results: str = "") -> Call[None]:
        """Queues a request, waiting while the service holds back. `results` must have room."""
        command = request.submission(self.settings, results)
        deadline = time.monotonic() + self.timeout
        while (reply := (yield from self.send(command))[0])[0] == b"refused":
            if time.monotonic() > deadline:
                raise Busy(f"the request was not queued: {reply[1].decode()}")
            yield Sleep(0.1)

    def probe(self, request: OutgoingRequest | None) -> Call[ServiceState]:
        about = (request.queue, request.retry_key) if request else ()
        [reply] = yield from self.send(_PROBE.command(self.keys, *about))
        return ServiceState(*reply)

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


class AnswerDeadline:
    """Decides how long to go on waiting for one answer."""

    def __init__(self, session: Session, timeout: float) -> None:
        self._session, self._timeout = session, timeout
        self._started = time.monotonic()
        self._unserved_since: float | None = None
        self._cause = "see `bayesq status`"

    def remaining(self) -> float:
        return self._started + self._timeout - time.monotonic()

    def check(self, request: OutgoingRequest | None = None) -> Call[bytes]:
        """Raises if waiting is pointless. Returns the state of the request."""
        workers, suspended, paused, state = yield from self._session.probe(request)
        now, late = time.monotonic(), self.remaining() <= 0
        if workers and not suspended:
            self._unserved_since = None
        else:
            self._unserved_since = self._unserved_since or now
            if late or (not workers and now - self._unserved_since > _NO_WORKER_SECONDS):
                cause = "no worker is running: start one with `bayesq worker` or `bayesq up`"
                raise NoWorker("the workers are suspended: run `rq resume`" if workers else cause)
        if paused:  # remembered, since near the limit a pause comes and goes
            self._cause = paused.decode()
        if late:
            raise Timeout(f"no answer within {self._timeout:g} s: {self._cause}")
        return state


class Exchange:
    """Requests whose answers come to a stream of their own."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._reply_to = PRIVATE + secrets.token_hex(12)
        self._stream = session.keys.reply_stream(self._reply_to)
        self.waiting: deque[OutgoingRequest] = deque()
        self._answers: dict[bytes, Fields] = {}
        self._read: list[bytes] = []

    def put(self, queue: str, **values: Any) -> Call[None]:
        request = OutgoingRequest(queue, reply_to=self._reply_to, **values)
        yield from self._session.submit(request)
        self.waiting.append(request)

    def take(self) -> Call[Fields]:
        """The answer to the oldest request."""
        request, state = self.waiting[0], b"waiting"
        deadline = AnswerDeadline(self._session, self._session.timeout)
        while request.token not in self._answers:
            if (yield from self._receive(deadline.remaining())):
                continue
            if state == b"answered":
                raise Unavailable("the request was served, but Redis evicted or expired its answer")
            state = yield from deadline.check(request)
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
