"""Commits answers, each exactly once.

Under a backlog, a batch's commit is held until the next batch has been taken, and its reply is
read later still. Redis then publishes one batch while the worker scores the next.
"""

from typing import Any, NamedTuple

from bayesq.producer.connection import Command
from bayesq.producer.errors import Rejected
from bayesq.producer.wire.requests import Request, parse_request
from bayesq.worker.classifying.answerer import Answerer
from bayesq.worker.classifying.scoring import fault_of
from bayesq.worker.line import Line
from bayesq.worker.logs import log
from bayesq.worker.turns import MAX_STRIKES, Entries


class _Batch(NamedTuple):
    queue: str
    requests: list[Request]
    command: Command


class Outbox:
    def __init__(self, answerer: Answerer, pool: Any) -> None:
        self._answerer, self._line = answerer, Line(pool)
        self._held: _Batch | None = None
        self._sent: _Batch | None = None

    @property
    def busy(self) -> bool:
        return bool(self._held or self._sent)

    def hold(self, queue: str, entries: Entries, strikes: int) -> None:
        """Scores the entries. Nothing is published until `send` or `flush`."""
        assert not self._held
        requests = [parse_request(entry, fields) for entry, fields in entries]
        if strikes >= MAX_STRIKES:
            [request] = requests
            log.error(
                "%d workers died on %s entry %s: setting it aside", strikes, queue, request.entry
            )
            request.fault, request.explain = Rejected(*fault_of("poison")), False
        self._held = _Batch(queue, requests, self._answerer.prepare(queue, requests))

    def send(self) -> None:
        if self._held:
            self._settle()
            batch, self._held = self._held, None
            self._send(batch)

    def flush(self) -> None:
        self.send()
        self._settle()

    def give_up(self) -> None:
        """After an error. What was not committed is still pending, and comes back with a turn."""
        self._line.hang_up()
        self._held = self._sent = None

    def _send(self, batch: _Batch) -> None:
        self._sent = batch
        self._line.send(batch.command)

    def _settle(self) -> None:
        while self._sent:
            (queue, requests, _), self._sent = self._sent, None
            left_out = set(map(bytes.decode, self._line.receive()))
            if rest := left_out and [each for each in requests if each.entry not in left_out]:
                self._send(_Batch(queue, rest, self._answerer.prepare(queue, rest)))
