"""One namespace on one server, as workers and commands use it."""

from typing import Any

import msgspec
from redis import Redis

from bayesq.model_store.storage.change import lua_string
from bayesq.model_store.storage.store import Store
from bayesq.producer import connection, scripts
from bayesq.producer.errors import ConfigError
from bayesq.producer.settings import Settings


def script(*names: str, flags: str = "allow-oom", before: str = "") -> bytes:
    """Our scripts run at maxmemory too, or a full server could never be drained."""
    shared = scripts.source("producer", "records")
    return scripts.script(
        shared, before, *(scripts.source("worker", name) for name in names), flags=flags
    )


def wire_values(fields: list[Any]) -> list[Any]:
    return [lua_string(value) if type(value) is bytes else value for value in fields]


pack = msgspec.msgpack.Encoder().encode
_CHECK_FORMAT = scripts.script("return 1", flags="no-writes")


class Link:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.prefix = settings, settings.prefix
        self.pool = connection.open_pool(settings)
        self.redis: Any = Redis(connection_pool=self.pool)
        self.store = Store(self.redis, settings.namespace)

    def call(self, source: bytes, *args: str | bytes | int | float) -> Any:
        return connection.run(self.pool, [("EVAL", source, 0, self.prefix, *args)])[0]

    def check(self) -> None:
        """Refuses a server that we cannot rely on, and data that we might misread."""
        connection.check_server(connection.run(self.pool, [("HELLO", 2)])[0])
        if cause := eviction_risk(self.redis.info("memory")):
            raise ConfigError(cause)
        self.call(_CHECK_FORMAT)

    def close(self) -> None:
        self.pool.disconnect()


def eviction_risk(memory: dict[str, Any]) -> str | None:
    policy = memory.get("maxmemory_policy", "")
    if policy.startswith("allkeys"):
        return (
            f"maxmemory-policy {policy} could evict part of a model: use noeviction or a volatile "
            "policy"
        )
    return None
