"""The classified texts that feedback refers to by id."""

from typing import NamedTuple

import msgspec

from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire.fields import entry_time
from bayesq.protocol.wire.records import RECORDS_LUA
from bayesq.protocol.wire.requests import parse_request

_RETAINED = Script(RECORDS_LUA, lua(__package__, "retained"), flags="no-writes")


class Seen(NamedTuple):
    text: str
    time: int


def find(
    namespace: Namespace, model: str, ids: list[str], *, again: bool = True
) -> dict[str, Seen]:
    """Also finds a text that is still in its queue, so feedback can follow `submit` at once."""
    found, waiting, answered_meanwhile = {}, dict[bytes, dict[str, Seen]](), []
    replies = namespace.run(_RETAINED, model, msgspec.json.encode(ids)) if ids else []
    for id, reply in zip(ids, replies, strict=True):
        if reply and reply[0] == b"retained":
            found[id] = Seen(reply[1].decode(), reply[2])
        elif reply:
            if reply[1] not in waiting:
                waiting[reply[1]] = _waiting_texts(namespace, *reply[1].decode().split())
            if id in waiting[reply[1]]:
                found[id] = waiting[reply[1]][id]
            else:
                answered_meanwhile.append(id)
    return found | (find(namespace, model, answered_meanwhile, again=False) if again else {})


def _waiting_texts(namespace: Namespace, queue: str, entry: str) -> dict[str, Seen]:
    for _, fields in namespace.redis.xrange(namespace.keys.queue(queue), entry, entry):
        request, time = parse_request(entry, fields), 1000 * entry_time(entry) + 999
        pairs = zip(request.ids or (), request.texts, strict=False)
        return {id: Seen(text, time) for id, text in pairs if text}
    return {}
