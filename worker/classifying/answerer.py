"""Turns requests into the command that publishes their answers."""

import time
from collections import Counter, defaultdict
from itertools import chain
from typing import Any

from redis import RedisError

from bayesq.model_store.errors import ModelError
from bayesq.producer.connection import Command
from bayesq.producer.errors import Rejected
from bayesq.producer.wire.answers import Sheet
from bayesq.producer.wire.fields import INBOX, entry_time
from bayesq.producer.wire.requests import Request
from bayesq.worker import set_aside
from bayesq.worker.budgets import Budgets
from bayesq.worker.classifying import scoring
from bayesq.worker.classifying.commit import Commit, answer_fields, name_texts, retain
from bayesq.worker.classifying.scoring import Fault, Scored, fault_of
from bayesq.worker.link import Link, pack, script, wire_values
from bayesq.worker.logs import log_failure
from bayesq.worker.models import Models
from bayesq.worker.monitoring.counters import BATCH, LATENCY
from bayesq.worker.turns import request_time

_ANSWER = script("publishing", "retention", "answer")
_LONGEST_WAIT_MS = 30 * 86_400_000  # an entry's id can be set to anything


class Answerer:
    def __init__(self, link: Link, models: Models, worker: str) -> None:
        self._link, self._models, self._worker = link, models, worker
        self.budgets = Budgets.of(link.settings, 0)
        self._clock = 0, 0.0

    def set_clock(self, microseconds: int) -> None:
        """Takes Redis's time, the only one that entry ids can be compared with."""
        self._clock = microseconds, time.monotonic()

    def prepare(self, queue: str, requests: list[Request]) -> Command:
        """The command that answers the requests, if this worker still owns all their entries."""
        commit, blobs, sheets = self._prepare(queue, requests)
        commit.entries = [request.entry for request in requests]
        commit.retry_keys = [request.retry_key for request in requests]
        if (fault := requests[0].fault) and fault.code == "poison" and not requests[0].dry:
            commit.dead = set_aside.dead_texts(queue, requests[0], sheets[0].ids)
            commit.counters[f"dead\n{queue}"] = len(commit.dead)
        self._time(commit, requests)
        return "EVAL", _ANSWER, 0, self._link.prefix, pack(commit), *blobs

    def serve_job(self, request: Request, queued_ms: int) -> Sheet:
        """Like an inbox entry, but nothing guards it: RQ runs a job at least once."""
        commit, blobs, [sheet] = self._prepare(INBOX, [request], self._now())
        LATENCY.observe(commit.counters, INBOX, self._seconds_since(queued_ms), len(request.texts))
        self._link.call(_ANSWER, pack(commit), *blobs)
        return sheet

    def _prepare(
        self, queue: str, requests: list[Request], made: int | None = None
    ) -> tuple[Commit, list[bytes], list[Sheet]]:
        groups = defaultdict[tuple[Any, ...], list[Request]](list)
        for request in requests:
            groups[request.model, request.dry, request.top, request.fault].append(request)
        commit = Commit(self._worker, queue, getattr(self.budgets, queue))
        blobs, sheets, answers = [], [], {}
        for (model, dry, top, fault), group in groups.items():
            texts = list(chain.from_iterable([request.texts for request in group]))
            sheet, counters = self._score(model, texts, _faults(group), top, fault)
            name, start = name_texts(sheet, group), 0
            for request in group:
                answers[request.entry] = answer_fields(request, sheet, start)
                if request.explain and sheet.statuses[start] != "error":
                    answers[request.entry] += self._explain(model, request.texts[0])
                start += len(request.texts)
            if texts and not dry:
                moment = made or request_time(group[-1].entry, self._clock[0])
                record, blob = retain(name, queue, moment, group, texts, sheet, is_job=bool(made))
                commit.records.append(record)
                blobs.append(blob)
                commit.counters.update(counters)
                BATCH.observe(commit.counters, "", len(texts))
            sheets.append(sheet)
        commit.answers = [answers[request.entry] for request in requests]
        commit.reply_tos = [request.reply_to for request in requests]
        return commit, blobs, sheets

    def _score(
        self,
        model: str,
        texts: list[str],
        faults: dict[int, Fault],
        top: int,
        fault: Rejected | None,
    ) -> Scored:
        if fault:
            return scoring.refuse(model, len(texts), faults, (fault.code, str(fault)))
        try:
            return scoring.score(self._models.replica(model), texts, faults, top)
        except ModelError as error:
            return scoring.refuse(model, len(texts), faults, (error.code, str(error)))
        except RedisError:
            raise
        except Exception as error:
            log_failure(f"classifying with model {model!r}", error)
        return self._score_around_failures(model, texts, faults, top)

    def _score_around_failures(
        self, model: str, texts: list[str], faults: dict[int, Fault], top: int
    ) -> Scored:
        """Tries each text alone, so that one that raises does not fail its neighbours."""
        internal = fault_of("internal")
        try:
            replica = self._models.replica(model)
            failed = {at for at, text in enumerate(texts) if not scoring.can_score(replica, text)}
            rest = ["" if at in failed else text for at, text in enumerate(texts)]
            return scoring.score(replica, rest, dict.fromkeys(failed, internal) | faults, top)
        except RedisError:
            raise
        except Exception:
            return scoring.refuse(model, len(texts), faults, internal)

    def _explain(self, model: str, text: str) -> list[Any]:
        try:
            return wire_values(scoring.explanation(self._models.replica(model), text))
        except RedisError:
            raise
        except Exception as error:
            log_failure(f"explaining with model {model!r}", error)
            return []

    def _time(self, commit: Commit, requests: list[Request]) -> None:
        by_arrival = Counter[int]()
        for request in requests:
            if not request.dry:
                by_arrival[entry_time(request.entry)] += len(request.texts)
        for arrived, texts in by_arrival.items():
            LATENCY.observe(commit.counters, commit.queue, self._seconds_since(arrived), texts)

    def _now(self) -> int:
        return self._clock[0] + int(1e6 * (time.monotonic() - self._clock[1]))

    def _seconds_since(self, milliseconds: int) -> float:
        return min(max(self._now() / 1000 - milliseconds, 0), _LONGEST_WAIT_MS) / 1000


def _faults(group: list[Request]) -> dict[int, Fault]:
    faults, start = dict[int, Fault](), 0
    for request in group:
        if request.faults:
            faults |= {start + at: fault_of(code) for at, code in request.faults.items()}
        start += len(request.texts)
    return faults
