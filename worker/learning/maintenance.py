"""Operations that workers ask of themselves, through the feedback stream."""

from typing import Literal

import msgspec

from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua

Op = Literal["rebuild", "recount", "abandon_rebuild", "expire", "boilerplate"]

MAINTENANCE_LUA = lua(__package__, "maintenance")
_QUEUE = Script(MAINTENANCE_LUA, "queue_maintenance(unpack(ARGV))", flags="allow-oom")


def queue_maintenance(namespace: Namespace, model: str, op: Op, **args: object) -> None:
    """Does nothing if the model already has that operation waiting."""
    namespace.run(_QUEUE, model, op, msgspec.json.encode(args))
