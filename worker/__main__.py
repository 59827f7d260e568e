"""One worker process, as the supervisor starts it: `python -m bayesq.worker NAME [PARENT]`."""

import os
import signal
import sys
import threading
import time

from redis import RedisError

from bayesq.protocol import connection, logs
from bayesq.protocol.errors import BayesqError, ConfigError
from bayesq.protocol.namespace import UNKNOWN_POLICY, Namespace
from bayesq.protocol.settings import Settings
from bayesq.worker.process.heartbeat import Heartbeat


def main(name: str, parent: int) -> int:
    logs.configure()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_stop_with_parent, args=(parent,), daemon=True).start()
    try:
        namespace = Namespace(Settings.load())
        try:
            return _serve(namespace, name)
        except RedisError as error:
            failure = connection.explain_failure(error, namespace.settings)
            if isinstance(failure, ConfigError):
                raise failure from None
            logs.log.warning("%s", failure)
            return os.EX_TEMPFAIL
    except BayesqError as error:
        logs.log.error("%s", error)
        return os.EX_CONFIG


def _serve(namespace: Namespace, name: str) -> int:
    namespace.check()
    if not namespace.eviction_policy():
        logs.log.warning(UNKNOWN_POLICY)
    heartbeat = Heartbeat(namespace, name)
    heartbeat.start()
    # Imported after the first heartbeat, so that clients wait for us while Numba loads.
    from bayesq.worker import service

    return service.run(namespace, heartbeat)


def _stop_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    # The parent names itself, since it may be gone before our imports are done.
    parent = int(sys.argv[2]) if sys.argv[2:] else os.getppid()
    # Without the interpreter's shutdown, which threads blocked on Redis would hold up.
    os._exit(main(sys.argv[1], parent))
