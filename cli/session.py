"""What a command runs in: a checked connection and, with no URL, the local server and a worker."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import click
from redis import RedisError

from bayesq.cli.local_server import LocalServer
from bayesq.cli.terminal import progress, tell
from bayesq.model_store.records import Head
from bayesq.producer import BayesqError, Client, NoWorker, connection
from bayesq.producer.settings import Settings
from bayesq.producer.wire.fields import DEFAULT_MODEL
from bayesq.worker.link import Link
from bayesq.worker.presence import live_workers
from bayesq.worker.supervisor import Supervisor

_PATIENCE_SECONDS = 5


@dataclass
class Session:
    link: Link
    client: Client
    server: LocalServer | None
    _stack: ExitStack
    _has_worker: bool = False

    def head(self) -> Head:
        return self.link.store.head(self.client.model)

    def served(self) -> Client:
        """The client, once something will answer it."""
        if (
            self.server
            and not self._has_worker
            and not self.server.is_held(up_lock(self.link.settings))
        ):
            self._has_worker = True
            self._stack.enter_context(_worker(self.link))
        return self.client

    def wait_for(self, doing: str, done: Callable[[Head], bool]) -> Head:
        """Waits for work that the workers do in the background."""
        self.served()
        link = self.link
        served = unpaused = time.monotonic()
        with progress(doing):
            while not done(head := self.head()):
                now, workers = time.monotonic(), live_workers(link)
                paused = link.redis.get(f"{link.prefix}paused")
                if workers and not link.redis.exists("rq:suspended"):
                    served = now
                # A pause outlives its cause until a worker has started and looked.
                if not paused or not any(worker.ready for worker in workers):
                    unpaused = now
                if now - served > _PATIENCE_SECONDS:
                    raise NoWorker(f"no worker is serving: {doing.lower()} goes on once one does")
                if now - unpaused > _PATIENCE_SECONDS:
                    raise BayesqError(paused.decode())
                time.sleep(0.03)
        return head

    def wait_until_built(self) -> Head:
        return self.wait_for("Rebuilding", lambda head: not head.state.building)

    def wait_until_tuned(self) -> Head:
        from bayesq.worker.queueing.safe_job import open_queue
        from bayesq.worker.queueing.tuning import request_tuning

        queue = open_queue(self.link.settings.namespace, self.link.redis)
        start = self.wait_until_built().state

        def tuned(head: Head) -> bool:
            tuning = head.options.tuning
            if head.state.id != start.id or (tuning and tuning.changes >= start.changes):
                return True
            if request_tuning(queue, head) == "failed":
                raise BayesqError(
                    "the examples are learned, but tuning failed: see the worker's log"
                )
            return False

        return self.wait_for("Tuning", tuned)


def current_settings() -> Settings:
    meta = click.get_current_context().meta
    return Settings.load(
        redis_url=meta.get("bayesq.redis_url"), namespace=meta.get("bayesq.namespace")
    )


def up_lock(settings: Settings) -> str:
    """Held by a command whose workers stay, so that others need start none."""
    return f"up-{settings.namespace}"


@contextmanager
def session(
    model: str | None = None, *, settings: Settings | None = None, start_server: bool = True
) -> Iterator[Session]:
    settings = settings or current_settings()
    namespace = "" if settings.namespace == "bayesq" else f", namespace {settings.namespace}"
    tell(f"Using {connection.describe(settings)}{namespace}{f', model {model}' if model else ''}")
    with ExitStack() as stack:
        local = start_server and not settings.redis_url
        server = stack.enter_context(LocalServer(settings)) if local else None
        link = Link(settings)
        stack.callback(link.close)
        client = stack.enter_context(
            Client(model=model or DEFAULT_MODEL, settings=settings, timeout=600)
        )
        try:
            link.check()
            yield Session(link, client, server, stack)
        except RedisError as error:
            raise connection.explain_failure(error, settings) from None


@contextmanager
def _worker(link: Link) -> Iterator[None]:
    done = threading.Event()
    with Supervisor(link, 1) as supervisor:
        # A first start on a slow disk can take longer than a client waits for a heartbeat.
        deadline = time.monotonic() + 60
        while supervisor.tend() and not live_workers(link) and time.monotonic() < deadline:
            time.sleep(0.02)

        def tend() -> None:
            try:
                while not done.wait(0.1):
                    supervisor.tend()
            except BayesqError as error:
                tell(str(error))

        thread = threading.Thread(target=tend, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
