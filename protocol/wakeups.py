"""Wakes workers' threads that are blocked on Redis, when they have work that no queue shows."""

from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua

WAKEUPS_LUA = lua(__package__, "wakeups")
_WAKE = Script(WAKEUPS_LUA, "wake_workers()", flags="allow-oom")


def wake_workers(namespace: Namespace) -> None:
    namespace.run(_WAKE)
