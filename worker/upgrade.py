"""Migrates what an earlier release stored. A worker does so before it serves anything."""

from bayesq.protocol.keys import BULK, INBOX
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua, lua_function
from bayesq.worker.learning import notes

_UPGRADE = Script(
    lua_function(notes.answered_early),
    lua(__package__, "upgrade", INBOX=INBOX, BULK=BULK),
    flags="allow-oom",
)


def upgrade(namespace: Namespace) -> None:
    namespace.run(_UPGRADE)
