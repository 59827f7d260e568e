"""Calls that fetch the answers to submitted texts."""

import time
from typing import Any

from bayesq.producer.calls.outgoing import checked_id, checked_name
from bayesq.producer.calls.session import BLOCK_MS, AnswerDeadline, Session
from bayesq.producer.calls.steps import Abandoned, Call, Emit, Sleep
from bayesq.protocol.errors import ConfigError, Timeout
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire.answers import Result, read_results
from bayesq.protocol.wire.fields import pairs
from bayesq.protocol.wire.records import RECORDS_LUA, unpack_columns
from bayesq.protocol.wire.requests import retains_id

_RESULT = Script(RECORDS_LUA, lua("bayesq.producer", "result"), flags="no-writes")
_JOIN = Script(lua("bayesq.producer", "join"), flags="allow-oom")
_PAGE = 200
_ABANDONED_MS = 60_000  # an answer unacknowledged for this long goes to another consumer


def result(session: Session, model: str, id: str, timeout: float | None) -> Call[Result]:
    id = checked_id(id)
    deadline = AnswerDeadline(session, session.timeout if timeout is None else timeout)
    pause = 0.0005
    while not isinstance(found := (yield from _find_result(session, model, id)), Result):
        try:
            yield from deadline.check()
        except Timeout:
            if found == "unknown":
                raise Timeout(
                    f"model {model!r} has no waiting or retained text with that id"
                ) from None
            raise
        yield Sleep(max(0, min(pause, deadline.remaining())))
        pause = min(2 * pause, 0.05)
    return found


def _find_result(session: Session, model: str, id: str) -> Call[Result | str]:
    """The answer to the id's latest submission, or else "waiting" or "unknown"."""
    [(state, *found)] = yield from session.send(_RESULT.command(session.keys, model, id))
    if not found:
        return str(state.decode())
    record, stored, position, newest = found
    if any(retains_id(pairs(entry), model, id) for entry in newest):
        return "waiting"
    columns = unpack_columns(record.decode(), stored).part(position, position + 1)
    if not columns.statuses:
        raise Timeout(f"model {model!r} has no retained text with that id")
    columns.ids = [id]
    return columns.results()[0]


def results(
    session: Session, group: str, consumer: str, reply_to: str | None, timeout: float | None
) -> Call[None]:
    stream = session.keys.results_for(reply_to and checked_name(reply_to, "reply_to"))
    reader = _GroupReader(session, stream, checked_name(group, "a group"), consumer)
    quiet_since = time.monotonic()
    while True:
        left = float("inf") if timeout is None else quiet_since + timeout - time.monotonic()
        entries = yield from reader.read(max(1, int(min(1000 * left, BLOCK_MS))))
        if not entries and left <= 0:
            return
        consumed, abandoned = [], False
        try:
            for id, flat in entries:
                answer = pairs(flat or [])  # an entry that was deleted has no fields
                if answer.get(b"kind") == b"result":
                    yield Emit(read_results(answer))
                consumed.append(id)
        except Abandoned:
            abandoned = True
        if consumed:
            yield from session.send(("XACK", stream, group, *consumed))
            quiet_since = time.monotonic()
        if abandoned:
            return


class _GroupReader:
    """Reads a results stream as one consumer of a group."""

    def __init__(self, session: Session, stream: str, group: str, consumer: str) -> None:
        self._session, self._stream = session, stream
        self._member = group, consumer
        self._joined_at = -float("inf")
        self._has_pending = False

    def read(self, block: int) -> Call[list[Any]]:
        """What this consumer was given and never acknowledged comes before anything new."""
        while True:
            if time.monotonic() - self._joined_at > _ABANDONED_MS / 10_000:
                claimed = yield from self._join()
                self._has_pending |= bool(claimed) or self._joined_at < 0
                self._joined_at = time.monotonic()
            start = "0" if self._has_pending else ">"
            read = (
                "XREADGROUP",
                "GROUP",
                *self._member,
                "COUNT",
                _PAGE,
                "BLOCK",
                block,
                "STREAMS",
                self._stream,
                start,
            )
            try:
                [reply] = yield from self._session.send(read, on_retry=self._lost_a_reply)
            except ConfigError as error:
                if "NOGROUP" not in str(error):
                    raise
                self._joined_at = -float("inf")
                continue
            entries: list[Any] = reply[0][1] if reply else []
            if start == "0" and not entries:
                self._has_pending = False
            elif start == "0" or not self._has_pending:
                return entries

    def _join(self) -> Call[int]:
        """Returns how many answers it took over from other consumers."""
        join = _JOIN.command(self._session.keys, self._stream, *self._member, _ABANDONED_MS)
        [claimed] = yield from self._session.send(join)
        return int(claimed)

    def _lost_a_reply(self) -> None:
        self._has_pending = True
