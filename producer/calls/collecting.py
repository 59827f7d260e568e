"""Calls that fetch the answers to submitted texts."""

import time
from typing import Any

import msgspec

from bayesq.producer.calls.outgoing import checked_id, checked_name
from bayesq.producer.calls.session import BLOCK_MS, Session, Vigil
from bayesq.producer.calls.steps import Abandoned, Call, Emit, Sleep
from bayesq.producer.errors import ConfigError, Timeout
from bayesq.producer.scripts import script, source
from bayesq.producer.wire.answers import Result, Sheet, read_results
from bayesq.producer.wire.fields import pairs, results_stream

_RESULT = script(source("producer", "records"), source("producer", "result"), flags="no-writes")
_JOIN = script(source("producer", "join"), flags="allow-oom")
_PAGE = 200
_ABANDONED_MS = 60_000  # an answer unacknowledged for this long goes to another consumer


def result(session: Session, model: str, id: str, timeout: float | None) -> Call[Result]:
    id = checked_id(id)
    command = ("EVAL", _RESULT, 0, session.settings.prefix, model, id)
    vigil, pause = Vigil(session, session.timeout if timeout is None else timeout), 0.0005
    while (reply := (yield from session.send(command))[0])[0] != b"answered":
        try:
            yield from vigil.check()
        except Timeout:
            if reply[0] == b"unknown":
                raise Timeout(
                    f"model {model!r} has no waiting or retained text with that id"
                ) from None
            raise
        yield Sleep(max(0, min(pause, vigil.remaining())))
        pause = min(2 * pause, 0.05)
    sheet = msgspec.json.decode(reply[1], type=Sheet).part(reply[2], reply[2] + 1)
    if not sheet.statuses:
        raise Timeout(f"model {model!r} has no retained text with that id")
    sheet.ids = [id]
    return sheet.results()[0]


def results(
    session: Session, group: str, consumer: str, reply_to: str | None, timeout: float | None
) -> Call[None]:
    stream = results_stream(
        session.settings.prefix, reply_to and checked_name(reply_to, "reply_to")
    )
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
    def __init__(self, session: Session, stream: str, group: str, consumer: str) -> None:
        self._session, self._stream = session, stream
        self._member = group, consumer
        self._joined_at = -float("inf")
        self._has_pending = False

    def read(self, block: int) -> Call[list[Any]]:
        """What this consumer was given and never acknowledged comes before anything new."""
        while True:
            if time.monotonic() - self._joined_at > _ABANDONED_MS / 10_000:
                join = (self._session.settings.prefix, self._stream, *self._member, _ABANDONED_MS)
                [claimed] = yield from self._session.send(("EVAL", _JOIN, 0, *join))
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

    def _lost_a_reply(self) -> None:
        self._has_pending = True
