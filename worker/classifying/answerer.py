"""Scores a batch, and makes the command that publishes its answers."""

from collections import Counter, defaultdict
from itertools import chain
from typing import Any, NamedTuple

from bayesq.model_store.storage.replica import Replica
from bayesq.protocol.counters import BATCH, LATENCY
from bayesq.protocol.errors import ModelError, Rejected
from bayesq.protocol.limits import MAX_CRASHES
from bayesq.protocol.logs import log, log_failure
from bayesq.protocol.scripts import Command
from bayesq.protocol.wire import set_aside
from bayesq.protocol.wire.answers import ResultColumns
from bayesq.protocol.wire.fields import entry_time, request_time
from bayesq.protocol.wire.packing import lua_strings
from bayesq.protocol.wire.requests import Request, fields_of
from bayesq.worker.classifying import scoring
from bayesq.worker.classifying.batch import Batch
from bayesq.worker.classifying.commit import Commit, answer_fields, name_texts, retain
from bayesq.worker.classifying.scoring import Fault, FieldsColumn, Scored, fault_of
from bayesq.worker.model_cache import Loading
from bayesq.worker.process.state import WorkerState

Postponed = list[tuple[Batch, Loading]]  # each batch is of one model

_LONGEST_WAIT_MS = 30 * 86_400_000  # an entry's id can be set to anything


class Answered(NamedTuple):
    batch: Batch
    command: Command  # returns the entries to leave out; if there are any, it did nothing


class _Group(NamedTuple):
    """Requests that were scored in one pass, since they have the same model and options."""

    requests: list[Request]
    texts: list[str]
    scored: Scored
    explanations: dict[str, list[Any]]  # by entry


class Answerer:
    def __init__(self, worker: WorkerState) -> None:
        self._worker = worker

    def answer(self, batch: Batch) -> tuple[Answered | None, Postponed]:
        """Postpones the requests whose model is loading, and answers the rest."""
        is_poison = batch.crash_count >= MAX_CRASHES
        for request in batch.requests if is_poison else ():
            log.error(
                "workers kept dying on %s entry %s: setting it aside", batch.queue, request.entry
            )
            request.fault, request.explain = Rejected(*fault_of("poison")), False
        groups, loading = self._score_groups(batch)
        postponed: Postponed = [
            (batch.only([each for each in batch.requests if each.model == model]), cause)
            for model, cause in loading.items()
        ]
        if loading:
            batch = batch.only([each for each in batch.requests if each.model not in loading])
        if not groups:
            return None, postponed

        commit, records = self._commit(batch, groups)
        commit.entries = [request.entry for request in batch.requests]
        commit.retry_keys = [request.retry_key for request in batch.requests]
        if is_poison and not batch.requests[0].dry:
            [request], [group] = batch.requests, groups
            commit.dead = set_aside.dead_texts(batch.queue, request, group.scored.columns.ids)
        arrivals = Counter[int]()
        for request in batch.requests:
            if not request.dry:
                arrivals[entry_time(request.entry)] += len(request.texts)
        _count_latency(commit, batch, arrivals)
        return Answered(batch, commit.command(self._worker.namespace.keys, records)), postponed

    def answer_job(self, batch: Batch, queued_ms: int) -> tuple[ResultColumns, Command]:
        """Like an inbox entry, but nothing guards the command: RQ runs a job at least once."""
        groups, loading = self._score_groups(batch)
        while loading:
            loading.popitem()[1].future.result()
            groups, loading = self._score_groups(batch)
        [group] = groups
        commit, records = self._commit(batch, groups, job_queued_ms=queued_ms)
        _count_latency(commit, batch, Counter({queued_ms: len(group.texts)}))
        return group.scored.columns, commit.command(self._worker.namespace.keys, records)

    def _score_groups(self, batch: Batch) -> tuple[list[_Group], dict[str, Loading]]:
        """Also returns the models that are loading. None of their requests is in a group."""
        alike = defaultdict[tuple[Any, ...], list[Request]](list)
        for request in batch.requests:
            alike[request.model, request.dry, request.top, request.fault].append(request)
        groups, loading = [], dict[str, Loading]()
        for requests in alike.values():
            try:
                groups.append(self._score(requests, batch.epoch))
            except Loading as error:
                loading[requests[0].model] = error
        return [group for group in groups if group.requests[0].model not in loading], loading

    def _score(self, requests: list[Request], epoch: bytes) -> _Group:
        model, top, fault = requests[0].model, requests[0].top, requests[0].fault
        texts = list(chain.from_iterable([request.texts for request in requests]))
        faults = _faults(requests)
        if not fault:
            try:
                with self._worker.models.borrow(model, epoch) as replica:
                    scored = _score_around_failures(
                        replica, texts, fields_of(requests), faults, top
                    )
                    explained = {r.entry: _explain(replica, r) for r in requests if r.explain}
                return _Group(requests, texts, scored, explained)
            except ModelError as error:
                fault = Rejected(*error.args)
        refused = scoring.refuse(model, len(texts), faults, (fault.code, str(fault)))
        return _Group(requests, texts, refused, {})

    def _commit(
        self, batch: Batch, groups: list[_Group], job_queued_ms: int | None = None
    ) -> tuple[Commit, list[bytes]]:
        """Also returns the bytes of its records."""
        budget = getattr(self._worker.budgets, batch.queue)
        commit, records, answers = Commit(self._worker.name, batch.queue, budget), [], {}
        for requests, texts, (columns, counters), explanations in groups:
            name, start = name_texts(columns, requests), 0
            for request in requests:
                answers[request.entry] = answer_fields(request, columns, start)
                if request.explain and columns.statuses[start] != "error":
                    answers[request.entry] += explanations[request.entry]
                start += len(request.texts)
            if texts and not requests[0].dry:
                moment = (
                    batch.taken if job_queued_ms else request_time(requests[-1].entry, batch.taken)
                )
                record, data = retain(
                    name, batch.queue, moment, requests, texts, columns, job_queued_ms
                )
                commit.records.append(record)
                records.append(data)
                commit.counters.update(counters)
                BATCH.observe(commit.counters, "", len(texts))
                if record.model:
                    self._worker.new_texts[record.model] += len(texts)
        commit.answers = [answers[request.entry] for request in batch.requests]
        commit.reply_tos = [request.reply_to for request in batch.requests]
        return commit, records


def _score_around_failures(
    replica: Replica, texts: list[str], fields: FieldsColumn, faults: dict[int, Fault], top: int
) -> Scored:
    """If scoring raises, tries each text alone, so that one does not fail its neighbours."""
    model, internal = replica.metadata.name, fault_of("internal")
    try:
        return scoring.score(replica, texts, fields, faults, top)
    except Exception as error:
        log_failure(f"classifying with model {model!r}", error)
    try:
        texts, fields = list(texts), list(fields or [None] * len(texts))
        failed = [
            at for at in range(len(texts)) if not scoring.can_score(replica, texts[at], fields[at])
        ]
        for at in failed:
            texts[at], fields[at] = "", None
        return scoring.score(replica, texts, fields, dict.fromkeys(failed, internal) | faults, top)
    except Exception:
        return scoring.refuse(model, len(texts), faults, internal)


def _explain(replica: Replica, request: Request) -> list[Any]:
    try:
        return lua_strings(
            scoring.explanation(replica, request.texts[0], request.each_texts_fields()[0])
        )
    except Exception as error:
        log_failure(f"explaining with model {request.model!r}", error)
        return []


def _count_latency(commit: Commit, batch: Batch, arrivals: Counter[int]) -> None:
    """`arrivals` has the number of texts that were queued in each millisecond."""
    now_ms = batch.now() / 1000
    for queued_ms, texts in arrivals.items():
        seconds = min(max(now_ms - queued_ms, 0), _LONGEST_WAIT_MS) / 1000
        LATENCY.observe(commit.counters, batch.queue, seconds, texts)


def _faults(requests: list[Request]) -> dict[int, Fault]:
    """By position among all their texts."""
    faults, start = dict[int, Fault](), 0
    for request in requests:
        if request.faults:
            faults |= {start + at: fault_of(code) for at, code in request.faults.items()}
        start += len(request.texts)
    return faults
