"""One worker process, as the supervisor starts it: `python -m bayesq.worker NAME [PARENT]`."""

import gc
import os
import signal
import sys
import threading
import time
from importlib import import_module

from redis import RedisError

from bayesq.producer import connection
from bayesq.producer.errors import BayesqError, ConfigError
from bayesq.producer.settings import Settings
from bayesq.worker import logs
from bayesq.worker.link import Link
from bayesq.worker.presence import Presence


def main(name: str, parent: int) -> int:
    logs.configure()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_stop_with_parent, args=(parent,), daemon=True).start()
    try:
        link = Link(Settings.load())
        try:
            _serve(link, name)
        except RedisError as error:
            failure = connection.explain_failure(error, link.settings)
            if isinstance(failure, ConfigError):
                raise failure from None
            logs.log.warning("%s", failure)
            return os.EX_TEMPFAIL
    except BayesqError as error:
        logs.log.error("%s", error)
        return os.EX_CONFIG
    return os.EX_OK


def _serve(link: Link, name: str) -> None:
    link.check()
    presence = Presence(link, name)
    presence.start()
    # Imported after the first heartbeat, so that clients wait for us while Numba loads.
    from bayesq.worker.models import warm_up
    from bayesq.worker.queueing.rq_worker import Worker

    import_module("bayesq.worker.jobs")  # or the first job's imports would hold up the inbox
    warm_up()
    worker = Worker(link, presence)
    gc.freeze()  # the libraries' objects never die, so the collector need not walk them
    worker.run()
    if worker.fatal:
        raise worker.fatal
    if not worker.stopping:
        os._exit(os.EX_SOFTWARE)


def _stop_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    # The parent names itself, since it may be gone before our imports are done.
    parent = int(sys.argv[2]) if sys.argv[2:] else os.getppid()
    # Without the interpreter's shutdown, which threads blocked on Redis would hold up.
    os._exit(main(sys.argv[1], parent))
