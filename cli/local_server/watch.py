"""Keeps the local server running under a command, or ends the command with the reason."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bayesq.cli.local_server.server import LocalServer
from bayesq.protocol.errors import Unavailable


@contextmanager
def watched(server: LocalServer) -> Iterator[None]:
    """For the main thread, which would otherwise wait for a server that is not coming back."""
    done, failures, command = threading.Event(), list[Exception](), threading.get_ident()

    def watch() -> None:
        try:
            while not done.wait(0.1):
                server.revive()
        except Exception as error:
            failures.append(error)
            signal.pthread_kill(command, signal.SIGTERM)  # every command ends cleanly on it

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        try:
            yield
        finally:
            done.set()
            thread.join()
    except KeyboardInterrupt:
        if not failures:
            raise
    except Unavailable:
        server.check_disk()  # the command may have noticed first
        if not failures:
            raise
    if failures:
        raise failures[0]
