"""Pauses intake and learning while Redis is short of memory."""

from typing import Any

from bayesq.protocol.budgets import PAUSE_AT
from bayesq.protocol.namespace import Namespace, eviction_risk
from bayesq.protocol.scripts import Script, lua

_PAUSE = Script(lua(__package__, "pause"), flags="allow-oom")
_EVICTABLE = Script(lua(__package__, "evictable"), flags="no-writes")


def update_pause(namespace: Namespace) -> bool:
    """Returns whether there is a pause now."""
    memory = namespace.redis.info("memory")
    cause = eviction_risk(memory) or _shortage(namespace, memory)
    namespace.run(_PAUSE, cause or "")
    return bool(cause)


def _shortage(namespace: Namespace, memory: dict[str, Any]) -> str | None:
    used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
    excess = used - PAUSE_AT * memory["maxmemory"] if memory.get("maxmemory") else 0
    # Another application's cache keeps a server full for good, but gives way to our keys.
    if excess > 0 and memory.get("maxmemory_policy", "").startswith("volatile"):
        excess -= namespace.run(_EVICTABLE)
    if excess <= 0:
        return None
    return (
        f"Redis has used over {PAUSE_AT:.0%} of its maxmemory, so intake and learning are "
        "paused: raise maxmemory, or free some with `bayesq model delete`"
    )
