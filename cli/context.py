"""What a command runs in: a checked connection and, with no URL, the local server and a worker."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import click

from bayesq.admin import waiting
from bayesq.admin.supervisor import Supervisor
from bayesq.cli.local_server import LocalServer, watched
from bayesq.cli.terminal import progress, tell
from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.storage.store import Store
from bayesq.producer import BayesqError, Client
from bayesq.protocol import connection
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import live_workers
from bayesq.protocol.settings import Settings
from bayesq.protocol.wire.fields import DEFAULT_MODEL


@dataclass
class Context:
    namespace: Namespace
    store: Store
    client: Client
    server: LocalServer | None
    _stack: ExitStack
    _has_worker: bool = False

    def metadata(self) -> ModelMetadata:
        return self.store.metadata(self.client.model)

    def served(self) -> Client:
        """The client, once something will answer it."""
        if (
            self.server
            and not self._has_worker
            and not self.server.is_held(up_lock(self.namespace.settings))
        ):
            self._has_worker = True
            self._stack.enter_context(_worker(self.namespace))
        return self.client

    def wait_until_tuned(self) -> ModelMetadata:
        self.served()
        with progress("Rebuilding"):
            waiting.until_built(self.store, self.client.model)
        with progress("Tuning"):
            return waiting.until_tuned(self.store, self.client.model)


def current_settings() -> Settings:
    meta = click.get_current_context().meta
    return Settings.load(
        redis_url=meta.get("bayesq.redis_url"), namespace=meta.get("bayesq.namespace")
    )


def up_lock(settings: Settings) -> str:
    """Held by a command whose workers stay, so that others need start none."""
    return f"up-{settings.namespace}"


@contextmanager
def open_context(
    model: str | None = None, *, settings: Settings | None = None, start_server: bool = True
) -> Iterator[Context]:
    settings = settings or current_settings()
    named = "" if settings.namespace == "bayesq" else f", namespace {settings.namespace}"
    tell(f"Using {connection.describe(settings)}{named}{f', model {model}' if model else ''}")
    with ExitStack() as stack:
        server = None
        if start_server and not settings.redis_url:
            server = stack.enter_context(LocalServer(settings))
            stack.enter_context(watched(server))
        namespace = Namespace(settings)
        stack.callback(namespace.close)
        client = stack.enter_context(
            Client(model=model or DEFAULT_MODEL, settings=settings, timeout=600)
        )
        with namespace.explaining_failures():
            namespace.check()
            yield Context(namespace, Store(namespace), client, server, stack)


@contextmanager
def _worker(namespace: Namespace) -> Iterator[None]:
    done = threading.Event()
    with Supervisor(namespace, 1) as supervisor:
        # A first start on a slow disk can take longer than a client waits for a heartbeat.
        deadline = time.monotonic() + 60
        while supervisor.poll() and not live_workers(namespace) and time.monotonic() < deadline:
            time.sleep(0.02)

        def supervise() -> None:
            try:
                while not done.wait(0.1):
                    supervisor.poll()
            except BayesqError as error:
                tell(str(error))

        thread = threading.Thread(target=supervise, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
