"""A container's health check: `health.py worker` or `health.py serve`."""

import os
import socket
import sys
from http.client import HTTPConnection


def worker() -> bool:
    """Whether a worker of this container is ready and its heartbeat reaches Redis."""
    from bayesq.protocol.namespace import Namespace
    from bayesq.protocol.presence import live_workers
    from bayesq.protocol.settings import Settings

    workers = live_workers(Namespace(Settings.load()))
    return any(each.ready and each.host == socket.gethostname() for each in workers)


def serve() -> bool:
    # Not urllib, which would go through any proxy that Docker sets in the environment.
    server = HTTPConnection("127.0.0.1", int(os.environ["BAYESQ_PORT"]), timeout=5)
    server.request("GET", "/healthz")
    return server.getresponse().status == 200


if __name__ == "__main__":
    sys.exit(0 if {"worker": worker, "serve": serve}[sys.argv[1]]() else 1)
