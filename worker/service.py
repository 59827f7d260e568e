"""Starts a worker's threads, and stops them in order."""

import gc
import os
import sys
from contextlib import suppress

from redis import RedisError

from bayesq.model_store.storage.store import Store
from bayesq.protocol import memory
from bayesq.protocol.namespace import Namespace
from bayesq.worker import jobs
from bayesq.worker.background.boilerplate import BoilerplateFinder
from bayesq.worker.background.tuner import Tuner
from bayesq.worker.background.warm_up import warm_up
from bayesq.worker.learning.learner import Learner
from bayesq.worker.loop import ServingLoop
from bayesq.worker.model_cache import ModelCache
from bayesq.worker.process.heartbeat import Heartbeat
from bayesq.worker.process.state import WorkerState
from bayesq.worker.rq.worker import Worker
from bayesq.worker.upgrade import upgrade
from bayesq.worker.upkeep.rounds import Upkeep

# How long a thread that computes keeps the GIL from one that has a request to serve. A request
# needs it a dozen times, so the default of 5 ms would add up.
_SWITCH_SECONDS = 0.0005
_TUNERS = 2  # one for what upkeep suggests, and one for what someone waits for


def run(namespace: Namespace, heartbeat: Heartbeat) -> int:
    """Serves until it is asked to stop. Returns the process's exit code."""
    warm_up()
    upgrade(namespace)  # only now, so that workers of the old format serve until this one can
    heartbeat.beat()
    store, measured = Store(namespace), memory.measure(namespace)
    budgets = measured.budgets(namespace.settings)
    worker = WorkerState(heartbeat.info, namespace, store, ModelCache(store), measured, budgets)
    serving, learner = ServingLoop(worker), Learner(worker)
    tuners = [Tuner(worker, number) for number in range(_TUNERS)]
    rq_worker, jobs.worker = Worker(worker, heartbeat), worker
    gc.freeze()  # the libraries' objects never die, so the collector need not walk them
    sys.setswitchinterval(_SWITCH_SECONDS)
    rq_worker.listen_for_stop()
    for machine in serving, learner, Upkeep(worker), BoilerplateFinder(worker), *tuners:
        machine.start()
        heartbeat.watch(machine)

    rq_worker.work()  # in the main thread, where signals arrive
    if not worker.stopping.is_set():
        return os.EX_SOFTWARE

    serving.join()
    learner.join()
    with suppress(RedisError):
        for tuner in tuners:
            tuner.abandon()
    heartbeat.stop()
    rq_worker.sign_off()
    return os.EX_OK
