"""Pauses intake and learning while Redis is short of memory."""

from typing import Any

from bayesq.worker.budgets import PAUSE_AT
from bayesq.worker.link import Link, eviction_risk, script

_PAUSE = script("pause")
_EVICTABLE = script("evictable", flags="no-writes")


def update_pause(link: Link, memory: dict[str, Any]) -> bool:
    """Takes the memory section of INFO. Returns whether there is a pause now."""
    cause = eviction_risk(memory) or _shortage(link, memory)
    link.call(_PAUSE, cause or "")
    return bool(cause)


def _shortage(link: Link, memory: dict[str, Any]) -> str | None:
    used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
    excess = used - PAUSE_AT * memory["maxmemory"] if memory.get("maxmemory") else 0
    # Another application's cache keeps a server full for good, but gives way to our keys.
    if excess > 0 and memory.get("maxmemory_policy", "").startswith("volatile"):
        excess -= link.call(_EVICTABLE)
    if excess <= 0:
        return None
    return (
        f"Redis has used over {PAUSE_AT:.0%} of its maxmemory, so intake and learning are "
        "paused: raise maxmemory, or free some with `bayesq model delete`"
    )
