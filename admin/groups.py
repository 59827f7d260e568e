"""Consumer groups on the results streams."""

from typing import Any

from msgspec import Struct
from redis.exceptions import ResponseError

from bayesq.protocol.errors import BayesqError
from bayesq.protocol.namespace import Namespace

_MOST_STREAMS = 200  # the most recently written reply streams are looked at, and stalled ones


class Group(Struct):
    name: str
    reply_to: str
    unacknowledged: int  # entries; the whole stream where Redis cannot tell
    stalled: bool


def list_groups(namespace: Namespace) -> list[Group]:
    redis, keys = namespace.redis, namespace.keys
    stalled, recent = (
        redis.hgetall(keys.stalled),
        redis.zrevrange(keys.replies, 0, _MOST_STREAMS - 1),
    )
    streams = sorted({keys.results.encode(), *stalled, *recent})
    with redis.pipeline(transaction=False) as pipeline:
        for stream in streams:
            pipeline.xinfo_groups(stream).xlen(stream)
        replies: list[Any] = pipeline.execute(raise_on_error=False)
    found = []
    for stream, infos, length in zip(streams, replies[::2], replies[1::2], strict=True):
        if isinstance(infos, ResponseError):  # nothing was ever written to it
            continue
        reply_to = stream.decode()[len(keys.reply_stream("")) :]
        needed = [_first_needed(namespace, stream, info) for info in infos if stream in stalled]
        for at, info in enumerate(infos):
            behind = length if info["lag"] is None else min(info["pending"] + info["lag"], length)
            name = info["name"].decode(errors="replace")
            found.append(Group(name, reply_to, behind, bool(needed) and needed[at] == min(needed)))
    return found


def check_group(namespace: Namespace, name: str, reply_to: str | None) -> None:
    stream = namespace.keys.results_for(reply_to)
    infos = namespace.redis.xinfo_groups(stream) if namespace.redis.exists(stream) else []
    if name.encode() not in [info["name"] for info in infos]:
        raise BayesqError(f"{stream} has no group {name!r}: see `bayesq groups list`")


def drop_group(namespace: Namespace, name: str, reply_to: str | None) -> None:
    namespace.redis.xgroup_destroy(namespace.keys.results_for(reply_to), name)


def _first_needed(namespace: Namespace, stream: bytes, info: dict[str, Any]) -> tuple[int, int]:
    """A stream is held back by the group that needs its oldest entry, however few it needs."""
    pending = namespace.redis.xpending(stream, info["name"])["min"]
    milliseconds, sequence = map(int, (pending or info["last-delivered-id"]).split(b"-"))
    return milliseconds, sequence + (not pending)
