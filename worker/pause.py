"""Pauses learning, and then intake, once what is disposable can no longer make room."""

from bayesq.protocol.memory import INTAKE_LIMIT, LEARNING_LIMIT, SMALLEST_SCALE, Memory
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua

_PAUSE = Script(lua(__package__, "pause"), flags="allow-oom")
_LAST_RESORT = 0.95  # of maxmemory, at which intake pauses even while trimming catches up
_ADVICE = "raise maxmemory, or free some with `bayesq model delete` or a smaller --window"


def update_pause(namespace: Namespace, memory: Memory) -> bool:
    """Returns whether learning is paused now."""
    intake = namespace.eviction_risk() or _why_intake_pauses(memory)
    learning = intake or _why_learning_pauses(memory)
    namespace.run(_PAUSE, intake or "", learning or "", _feedback_limit(memory) or "")
    return bool(learning)


def _why_intake_pauses(memory: Memory) -> str | None:
    after_trimming = memory.used - (1 - SMALLEST_SCALE) * sum(memory.disposable)
    is_full = (
        after_trimming > INTAKE_LIMIT * memory.limit or memory.used > _LAST_RESORT * memory.limit
    )
    if not (memory.limit and is_full):
        return None
    return (
        f"Redis has used over {INTAKE_LIMIT:.0%} of its maxmemory, so intake and learning are "
        f"paused: {_ADVICE}"
    )


def _why_learning_pauses(memory: Memory) -> str | None:
    if memory.room >= 0:
        return None
    return (
        f"What Redis must keep takes over {LEARNING_LIMIT:.0%} of its maxmemory, so learning is "
        f"paused: {_ADVICE}"
    )


def _feedback_limit(memory: Memory) -> int:
    """Bytes that may wait. They cannot be trimmed, and take several times as much once learned."""
    return int(max(0.02 * memory.limit, memory.room / 8)) if memory.limit else 0
