"""Upkeep's rounds."""

import time

from bayesq.protocol.budgets import Budgets
from bayesq.protocol.keys import BULK, FEEDBACK, INBOX, WORKER_GROUP
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire.records import RECORDS_LUA
from bayesq.worker.process.machine import State, StateMachine
from bayesq.worker.process.state import WorkerState
from bayesq.worker.scripts import RETENTION_LUA
from bayesq.worker.upkeep.models import ModelUpkeep
from bayesq.worker.upkeep.pause import update_pause
from bayesq.worker.upkeep.streams import StreamTrimmer

_CLAIM = Script(lua(__package__, "claim_upkeep"), flags="allow-oom")
_SWEEP = Script(
    RECORDS_LUA,
    RETENTION_LUA,
    lua(__package__, "sweep", GROUP=WORKER_GROUP, INBOX=INBOX, BULK=BULK, FEEDBACK=FEEDBACK),
    flags="allow-oom",
)
_ROUND_SECONDS = 1.0
_CLAIM_MS = 900  # a little less, so that a lone worker gets every round


class Upkeep(StateMachine):
    """Every worker looks after its own copies of models. The first to ask also tidies Redis."""

    activity = "upkeep"

    def __init__(self, worker: WorkerState) -> None:
        super().__init__(worker)
        self._streams, self._models = StreamTrimmer(self._namespace), ModelUpkeep(worker.store)
        self._started = 0.0

    def _begin(self) -> State:
        self._started, worker = time.monotonic(), self._worker
        worker.models.refresh_some(self._namespace.settings.model_idle_seconds)
        worker.info.sync_lag = worker.models.take_lag()
        maxmemory = self._namespace.redis.info("memory").get("maxmemory", 0)
        worker.budgets = Budgets.of(self._namespace.settings, maxmemory)
        return self._tidy if self._claim_round() else self._rest

    def _tidy(self) -> State:
        paused = update_pause(self._namespace)
        while self._sweep() and time.monotonic() < self._started + _ROUND_SECONDS:
            pass
        self._streams.trim(self._worker.budgets.results)
        self._models.look_at_some(paused=paused)
        return self._rest

    def _rest(self) -> State:
        stopping = self._worker.stopping.wait(self._started + _ROUND_SECONDS - time.monotonic())
        return None if stopping else self._begin

    def _claim_round(self) -> bool:
        return bool(self._namespace.run(_CLAIM, _CLAIM_MS))

    def _sweep(self) -> bool:
        """Drops old records, tokens and dead workers' traces. Returns whether more is due."""
        retention_ms = int(1000 * self._namespace.settings.retention_seconds)
        budgets = self._worker.budgets
        return bool(self._namespace.run(_SWEEP, retention_ms, budgets.inbox, budgets.bulk))
