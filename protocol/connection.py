"""From settings to a connection pool, and what can go wrong between us and Redis."""

import re
from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import Any
from urllib.parse import SplitResult, quote, unquote, urlsplit

import redis
import redis.asyncio
from redis import exceptions

from bayesq.protocol.errors import BayesqError, Busy, ConfigError, Unavailable
from bayesq.protocol.logs import log
from bayesq.protocol.scripts import Command
from bayesq.protocol.settings import Settings

OLDEST_SERVER = 7  # the major version, of Redis or of Valkey
SUPPORTED_SERVERS = "Redis 7.0 or Valkey 7.2"
_SHORTEST_TIMEOUT = 2  # our blocking reads last up to 1 s
_SENTINEL_SCHEMES = ("redis+sentinel", "rediss+sentinel")
_PASSING_STATES = ("BUSY ", "NOREPLICAS", "MISCONF", "UNBLOCKED")
_ON_BAD_URL = (
    "the Redis URL must look like redis://[user:password@]host[:port][/db], or use rediss://, "
    "unix:// or redis+sentinel://host:port/service; percent-encode the password"
)


class _SentinelPool(redis.SentinelConnectionPool):
    """redis-py's leaves its connections to the Sentinels open."""

    def disconnect(self, inuse_connections: bool = True) -> None:
        super().disconnect(inuse_connections)
        for sentinel in self.sentinel_manager.sentinels:
            sentinel.connection_pool.disconnect(inuse_connections)


class _AsyncSentinelPool(redis.asyncio.SentinelConnectionPool):
    async def disconnect(self, inuse_connections: bool = True) -> None:
        await super().disconnect(inuse_connections)
        for sentinel in self.sentinel_manager.sentinels:
            await sentinel.connection_pool.disconnect(inuse_connections)


def open_pool(settings: Settings, library: ModuleType = redis) -> Any:
    """A pool of `redis` or `redis.asyncio` that never retries: callers know what is safe."""
    url = settings.redis_url or f"unix://{quote(str(settings.socket))}"
    defaults = {
        "password": settings.redis_password if settings.redis_url else None,
        "socket_timeout": 10,
        "socket_connect_timeout": 3,
        "max_connections": 10_000,
    }
    # Replies are read raw, so their shapes must not depend on the URL.
    fixed = {"protocol": 2, "decode_responses": False, "retry": None, "retry_on_timeout": False}

    def options(url: str) -> dict[str, Any]:
        chosen: dict[str, Any] = defaults | library.connection.parse_url(url) | fixed
        return chosen | {"socket_timeout": _usable_timeout(chosen["socket_timeout"])}

    try:
        parts = urlsplit(url)
        _check_shape(parts)
        if parts.scheme not in _SENTINEL_SCHEMES:
            pool = library.ConnectionPool(**options(url))
            pool.connection_class(**pool.connection_kwargs)  # refuses unknown options now
            return pool
        login, _, hosts = parts.netloc.rpartition("@")
        service, _, database = parts.path.strip("/").partition("/")
        plain = f"{parts.scheme.split('+')[0]}://{login}@-/{database}?{parts.query}"
        return _sentinel_pool(library, hosts, unquote(service), options(plain))
    except (ValueError, TypeError):
        raise ConfigError(_ON_BAD_URL) from None


@cache  # so that a process warns once
def _usable_timeout(seconds: float) -> float:
    if seconds >= _SHORTEST_TIMEOUT:
        return seconds
    log.warning("socket_timeout=%g could cut a blocking read: using %d", seconds, _SHORTEST_TIMEOUT)
    return _SHORTEST_TIMEOUT


def _check_shape(parts: SplitResult) -> None:
    """redis-py would take a password's start for the host, and a mistyped database for 0."""
    service = "/[^/@]+" if parts.scheme in _SENTINEL_SCHEMES else ""
    sound_path = parts.scheme == "unix" or re.fullmatch(rf"{service}(/\d*)?", parts.path)
    if not sound_path or "@" in parts.query + parts.fragment:
        raise ValueError


def _sentinel_pool(library: ModuleType, hosts: str, service: str, options: dict[str, Any]) -> Any:
    del options["host"]
    tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
    if options.pop("connection_class", None):
        tls["ssl"] = options["ssl"] = True
    login = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    sentinel = library.Sentinel(
        [(address.hostname, address.port or 26379) for address in addresses],
        sentinel_kwargs={"socket_timeout": 1, "socket_connect_timeout": 1, "retry": None}
        | tls
        | login,
    )
    kind: Any = _SentinelPool if library is redis else _AsyncSentinelPool
    return kind(service, sentinel, **options)


def describe(settings: Settings) -> str:
    """The server's address, without its login or options."""
    if not settings.redis_url:
        return f"the local server in {settings.folder}"
    parts = re.fullmatch(r"([a-z+]+://)(?:[^?]*@)?([^@?]*)(?:\?[^@]*)?", settings.redis_url)
    return parts[1] + parts[2] if parts else "the URL given"


def run(pool: Any, commands: Sequence[Command]) -> list[Any]:
    """Sends commands together and returns their raw replies."""
    connection = pool.get_connection()
    try:
        connection.send_packed_command(connection.pack_commands(commands), check_health=False)
        return [connection.read_response() for _ in commands]
    except BaseException:
        connection.disconnect()  # it may have unread replies
        raise
    finally:
        pool.release(connection)


async def run_async(pool: Any, commands: Sequence[Command]) -> list[Any]:
    connection = await pool.get_connection()
    try:
        await connection.send_packed_command(connection.pack_commands(commands), check_health=False)
        return [await connection.read_response() for _ in commands]
    except BaseException:
        await connection.disconnect(nowait=True)
        raise
    finally:
        await pool.release(connection)


def check_server(hello: list[Any]) -> None:
    """Takes the reply to HELLO, which every ACL user may send."""
    facts = dict(zip(hello[::2], hello[1::2], strict=True))
    if facts.get(b"mode") == b"cluster":
        raise ConfigError("Redis Cluster is not supported: use one server, or Sentinel")
    if facts.get(b"mode") == b"sentinel":
        raise ConfigError("that is a Sentinel: use redis+sentinel://host:port/service")
    if int(facts[b"version"].split(b".")[0]) < OLDEST_SERVER:
        raise ConfigError(f"the server is too old: bayesq needs {SUPPORTED_SERVERS}")


def is_passing(error: redis.RedisError) -> bool:
    """Whether waiting may help: a restart, a failover, a cut connection."""
    if isinstance(error, exceptions.AuthenticationError | exceptions.AuthorizationError):
        return False
    passing = (
        exceptions.ConnectionError,
        exceptions.TimeoutError,
        exceptions.ReadOnlyError,
        exceptions.MasterDownError,
    )
    return isinstance(error, passing) or str(error).startswith(_PASSING_STATES)


def explain_failure(error: redis.RedisError, settings: Settings) -> BayesqError:
    server = describe(settings)
    if isinstance(error, exceptions.AuthenticationError):
        return ConfigError(f"{server} refused the user name or password")
    if isinstance(error, exceptions.OutOfMemoryError):
        return Busy(f"{server} is at its maxmemory: see `bayesq status`")
    # An unknown command's error quotes its arguments, which may be a text or a password.
    cause = str(error).partition(", with args")[0].partition(" script: ")[0][:200]
    if cause.startswith("FORMAT "):
        return ConfigError(cause.removeprefix("FORMAT "))
    if not is_passing(error):
        return ConfigError(f"{server} refused a command: {cause}")
    if not settings.redis_url:
        return Unavailable(
            f"{server} is not running: start it with `bayesq up`, or set BAYESQ_REDIS_URL"
        )
    if isinstance(error, redis.sentinel.MasterNotFoundError):
        cause = "no Sentinel knows a primary of that name"
    return Unavailable(f"cannot reach {server}: {cause}")
