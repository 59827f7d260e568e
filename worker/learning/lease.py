"""The right to write models. Every write goes through here, and fails once the lease is lost."""

import secrets
from typing import Any, NamedTuple, Self

from bayesq.model_store.storage.change import WRITE_LUA
from bayesq.model_store.storage.erasures import ERASURES_LUA
from bayesq.protocol import connection
from bayesq.protocol.keys import FEEDBACK
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.presence import LIVENESS_LUA
from bayesq.protocol.scripts import Command, Script, lua, lua_function
from bayesq.protocol.wakeups import WAKEUPS_LUA
from bayesq.protocol.wire.fields import Entries, pairs, read_entries
from bayesq.protocol.wire.packing import pack
from bayesq.worker.learning import notes
from bayesq.worker.learning.maintenance import MAINTENANCE_LUA
from bayesq.worker.learning.write import Write
from bayesq.worker.process.machine import WAIT_MS
from bayesq.worker.process.state import WorkerState
from bayesq.worker.scripts import PUBLISHING_LUA, READING_LUA, VERSIONS_LUA

_STATUS_LUA = WAKEUPS_LUA, READING_LUA, lua(__package__, "status")
# Both run at maxmemory too, or nothing could be forgotten there.
_ACQUIRE = Script(
    *_STATUS_LUA,
    LIVENESS_LUA,
    lua_function(notes.crashes),
    lua(
        __package__,
        "acquire",
        SUSPECT=notes.SUSPECT,
        ISOLATING=notes.ISOLATING,
        ISOLATED_WRITES=notes.ISOLATED_WRITES,
    ),
    flags="allow-oom",
)
_LEARN = Script(
    *_STATUS_LUA,
    *(VERSIONS_LUA, WRITE_LUA, ERASURES_LUA, PUBLISHING_LUA, MAINTENANCE_LUA),
    lua(__package__, "learn", FEEDBACK=FEEDBACK),
    flags="allow-oom",
)


class Status(NamedTuple):
    """What the lease's last call saw."""

    time: int  # Redis's, in microseconds
    epoch: bytes
    paused: bool
    suspended: bool
    last_wakeup: bytes
    more: bool  # the stream has entries beyond these
    entries: Entries

    @classmethod
    def of(cls, reply: list[Any]) -> Self:
        time, epoch, paused, suspended, wakeup, more, entries = reply
        return cls(
            time, epoch, bool(paused), bool(suspended), wakeup, bool(more), read_entries(entries)
        )


class Lease:
    """It ends with the write that empties the stream.

    It is lost if another worker takes it over, or if Redis loses some of its writes.
    """

    def __init__(
        self, namespace: Namespace, token: str, stored: list[bytes], status: Status
    ) -> None:
        self._namespace, self._fencing_token = namespace, token
        self.notes = {name.decode(): value.decode() for name, value in pairs(stored).items()}
        self.status, self.is_held = status, True

    def commit(self, write: Write, read_after: str | None = None) -> None:
        """With `read_after`, the new status has the entries that follow that id."""
        write.notes = {name: new for name, new in write.notes.items() if new or name in self.notes}
        tokens = self._fencing_token, _new_token()
        if not (reply := self._namespace.run(_LEARN, pack(write), *tokens, read_after or "")):
            self.is_held = False
            return
        self._fencing_token, self.is_held, self.status = tokens[1], reply[0], Status.of(reply[1])
        for name, value in write.notes.items():
            if value:
                self.notes[name] = value
            else:
                del self.notes[name]

    def is_lost(self) -> bool:
        token = self._namespace.redis.hget(self._namespace.keys.learner, "token")
        return bool(token != self._fencing_token.encode())


def acquire(worker: WorkerState, *, has_failed: bool) -> Lease | str:
    """Waits a while for feedback. Returns the lease, or why there is none: "idle" or "taken"."""
    namespace, token = worker.namespace, _new_token()
    commands: list[Command] = [
        ("XREAD", "COUNT", 1, "BLOCK", WAIT_MS, "STREAMS", namespace.keys.feedback, 0),
        _ACQUIRE.command(namespace.keys, worker.name, worker.timeout_ms, token, int(has_failed)),
    ]
    outcome, *granted = connection.run(namespace.pool, commands)[-1]
    if granted:
        return Lease(namespace, token, granted[0], Status.of(granted[1]))
    return str(outcome.decode())


def _new_token() -> str:
    return secrets.token_hex(8)
