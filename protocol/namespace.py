"""The connection through which workers and commands reach one namespace."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from redis import Redis, RedisError, ResponseError

from bayesq.protocol import connection
from bayesq.protocol.errors import BayesqError, ConfigError
from bayesq.protocol.scripts import Argument, Script
from bayesq.protocol.settings import Settings

_CHECK_FORMAT = Script(flags="no-writes")  # the prelude does it
UNKNOWN_POLICY = (
    "The server does not tell its maxmemory-policy. Make sure that it is noeviction or a volatile "
    "one: an allkeys policy could evict part of a model."
)


class Namespace:
    """A namespace's settings, its keys, and a pool of connections that threads can share."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.keys = settings, settings.keys
        self.pool = connection.open_pool(settings)
        self.redis: Any = Redis(connection_pool=self.pool)  # its replies are typed as awaitable

    def run(self, script: Script, *arguments: Argument) -> Any:
        return connection.run(self.pool, [script.command(self.keys, *arguments)])[0]

    def check(self) -> None:
        """Refuses a server that we cannot rely on, and data that we might misread."""
        connection.check_server(connection.run(self.pool, [("HELLO", 2)])[0])
        if cause := self.eviction_risk():
            raise ConfigError(cause)
        self.run(_CHECK_FORMAT)

    def eviction_policy(self) -> str | None:
        """Redis's `maxmemory-policy`, or None if the server does not tell."""
        if policy := self.redis.info("memory").get("maxmemory_policy"):
            return str(policy)
        with suppress(ResponseError):  # managed servers deny CONFIG
            return self.redis.config_get("maxmemory-policy").get("maxmemory-policy") or None
        return None

    def eviction_risk(self) -> str | None:
        policy = self.eviction_policy() or ""
        advice = "could evict part of a model: use noeviction or a volatile policy"
        return f"maxmemory-policy {policy} {advice}" if policy.startswith("allkeys") else None

    def pause_cause(self) -> str | None:
        """Why learning is paused, and perhaps intake too."""
        cause = self.redis.get(self.keys.learning_paused)
        return cause.decode() if cause else None

    def waiting_jobs(self) -> int:
        return int(self.redis.llen(self.keys.rq_queue(self.settings.namespace)))

    def explain(self, error: Exception) -> BayesqError | None:
        """For one of Redis's errors, gives ours, whose message is fit to show."""
        if isinstance(error, RedisError):
            return connection.explain_failure(error, self.settings)
        return None

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            raise connection.explain_failure(error, self.settings) from None

    def close(self) -> None:
        self.pool.disconnect()
