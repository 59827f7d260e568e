"""The connection through which workers and commands reach one namespace."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis import Redis, RedisError

from bayesq.protocol import connection
from bayesq.protocol.errors import BayesqError, ConfigError
from bayesq.protocol.scripts import Argument, Script
from bayesq.protocol.settings import Settings

_CHECK_FORMAT = Script(flags="no-writes")  # the prelude does it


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
        if cause := eviction_risk(self.redis.info("memory")):
            raise ConfigError(cause)
        self.run(_CHECK_FORMAT)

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


def eviction_risk(memory: dict[str, Any]) -> str | None:
    """Takes the memory section of INFO."""
    policy = memory.get("maxmemory_policy", "")
    if policy.startswith("allkeys"):
        return (
            f"maxmemory-policy {policy} could evict part of a model: use noeviction or a volatile "
            "policy"
        )
    return None
