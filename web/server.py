"""Binds a port, and serves the app from a thread."""

import errno
import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from bayesq.admin.traffic import Traffic
from bayesq.producer import ConfigError
from bayesq.protocol.namespace import Namespace
from bayesq.web.app import create_app
from bayesq.web.guard import Guard

MAX_BODY = 1 << 20  # bytes
_THREADS = 16  # most of them wait for a worker's answer; a scrape must still find one free


@contextmanager
def serving(
    namespace: Namespace, host: str, port: int, announce: Callable[[str], None] = lambda _: None
) -> Iterator[str]:
    """Gives the console's URL. Port 0 takes any free port."""
    family, address = _resolve(host, port)
    guard = Guard.load(host, ip_address(address[0]))
    with (
        _listen(family, address) as listener,
        Traffic(namespace) as traffic,
        _running(create_app(namespace, guard, traffic), listener),
    ):
        bound, port = listener.getsockname()[:2]
        if everywhere := ip_address(bound).is_unspecified:
            bound = "::1" if family == socket.AF_INET6 else "127.0.0.1"
        url = f"http://[{bound}]:{port}" if ":" in bound else f"http://{bound}:{port}"
        announce(f"Console, /metrics and /healthz at {url}{' and on every interface' * everywhere}")
        yield url


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, Any]:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise ConfigError(f"--host {host!r} is not an address or a known name") from None
    family, *_, address = min(found)  # IPv4 first, which every client tries for "localhost"
    return family, address


def _listen(family: socket.AddressFamily, address: Any) -> socket.socket:
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        host, port = address[:2]
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(
                f"port {port} is in use: stop what holds it, or choose another with --port"
            ) from None
        cause = os.strerror(error.errno) if error.errno else error
        raise ConfigError(f"cannot listen on {host}, port {port}: {cause}") from None


@contextmanager
def _running(app: Flask, listener: socket.socket) -> Iterator[None]:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits
    channels: dict[int, Any] = {}
    server: Any = create_server(
        app,
        channels,
        sockets=[listener],
        threads=_THREADS,
        ident="bayesq",
        max_request_body_size=MAX_BODY,
        max_request_header_size=64 << 10,
        connection_limit=200,
        channel_timeout=30,
        asyncore_use_poll=True,
    )
    stopping = threading.Event()

    def run() -> None:
        # Waitress's own loop stops only on a signal, and those go to the main thread.
        while not stopping.is_set():
            wasyncore.loop(timeout=1, use_poll=True, map=channels, count=1)

    thread = threading.Thread(target=run, name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        stopping.set()
        server.pull_trigger()
        thread.join()
        wasyncore.close_all(channels)
