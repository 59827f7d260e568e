"""Upkeep's rounds."""

import time

from msgspec import Struct
from redis import RedisError

from bayesq.model_store.storage.change import LOG_SECONDS
from bayesq.protocol import memory
from bayesq.protocol.keys import BULK, FEEDBACK, INBOX, QUEUES, WORKER_GROUP
from bayesq.protocol.logs import log
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire.fields import ENTRIES_LUA
from bayesq.protocol.wire.packing import pack
from bayesq.protocol.wire.records import RETENTION_LUA
from bayesq.worker.pause import update_pause
from bayesq.worker.process.machine import State, StateMachine
from bayesq.worker.process.state import WorkerState
from bayesq.worker.scripts import VERSIONS_LUA
from bayesq.worker.upkeep.models import ModelUpkeep
from bayesq.worker.upkeep.streams import StreamTrimmer

_CLAIM = Script(lua(__package__, "claim_upkeep"), flags="allow-oom")
_TRIM_LOGS = Script(
    ENTRIES_LUA, lua(__package__, "trim_logs", LOG_SECONDS=LOG_SECONDS), flags="allow-oom"
)
_SWEEP = Script(
    VERSIONS_LUA,
    RETENTION_LUA,
    lua(__package__, "sweep", GROUP=WORKER_GROUP, FEEDBACK=FEEDBACK),
    flags="allow-oom",
)
_ROUND_SECONDS = 1.0
_CLAIM_MS = 900  # a little less, so that a lone worker gets every round
# A token outlives a client's retries. Short of memory, a text's outlives only one lost reply.
_TOKEN_MS, _SHORTEST_TOKEN_MS = 120_000, 15_000


class Limits(Struct):
    """What `lua/sweep.lua` trims to."""

    retention_ms: int
    records: dict[str, int]  # bytes for each queue
    tokens: int  # for each queue, unless they are younger than the next two allow
    text_token_ms: int
    feedback_token_ms: int
    worker_timeout_ms: int
    jobs_wait: bool


class Upkeep(StateMachine):
    """Every worker looks after its own copies of models. The first to ask also tidies Redis."""

    activity = "upkeep"

    def __init__(self, worker: WorkerState) -> None:
        super().__init__(worker)
        self._streams, self._models = StreamTrimmer(self._namespace), ModelUpkeep(worker.store)
        self._started = 0.0

    def _begin(self) -> State:
        self._started, worker = time.monotonic(), self._worker
        self._measure()
        worker.models.refresh_some(self._namespace.settings.model_idle_seconds)
        worker.info.sync_lag = worker.models.take_lag()
        return self._trim if self._claim_round() else self._rest

    def _trim(self) -> State:
        """What is disposable gives way first."""
        worker = self._worker
        if worker.memory.is_short:
            self._namespace.run(_TRIM_LOGS)
            self._measure()
        if worker.memory.room < 0:
            self._models.drop_staged()
        while self._sweep() and time.monotonic() < self._started + _ROUND_SECONDS:
            pass
        self._streams.trim(worker.budgets, worker.memory.limit)
        return self._review

    def _review(self) -> State:
        """Pauses or resumes, and gives some models what they are due."""
        self._measure()
        paused = update_pause(self._namespace, self._worker.memory)
        self._models.look_at_some(paused=paused, is_full=self._worker.memory.room < 0)
        return self._rest

    def _rest(self) -> State:
        stopping = self._worker.stopping.wait(self._started + _ROUND_SECONDS - time.monotonic())
        return None if stopping else self._begin

    def _after_refusal(self, error: RedisError) -> State:
        """Exiting would be blamed on the requests that other threads have in hand."""
        log.error("upkeep failed: %s", self._namespace.explain(error))
        return None if self._worker.stopping.wait(10 * _ROUND_SECONDS) else self._begin

    def _measure(self) -> None:
        self._worker.memory = memory.measure(self._namespace)
        self._worker.budgets = self._worker.memory.budgets(self._namespace.settings)

    def _claim_round(self) -> bool:
        return bool(self._namespace.run(_CLAIM, _CLAIM_MS))

    def _sweep(self) -> bool:
        """Drops old records, tokens and dead workers' traces. Returns whether more is due."""
        worker, namespace = self._worker, self._namespace
        limits = Limits(
            retention_ms=int(1000 * namespace.settings.retention_seconds),
            records={INBOX: worker.budgets.inbox, BULK: worker.budgets.bulk},
            tokens=worker.budgets.tokens // memory.TOKEN_BYTES // len(QUEUES),
            text_token_ms=_SHORTEST_TOKEN_MS if worker.memory.is_short else _TOKEN_MS,
            feedback_token_ms=_TOKEN_MS,
            worker_timeout_ms=worker.timeout_ms,
            jobs_wait=namespace.waiting_jobs() > 0,
        )
        return bool(namespace.run(_SWEEP, pack(limits)))
