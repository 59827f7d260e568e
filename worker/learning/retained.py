"""The classified texts that feedback refers to by id."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from bayesq.model_store.storage.examples import Example
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire import retained_text
from bayesq.protocol.wire.fields import TextFields
from bayesq.protocol.wire.requests import parse_request
from bayesq.worker.scripts import VERSIONS_LUA

_RETAINED = Script(VERSIONS_LUA, lua(__package__, "retained"), flags="no-writes")


class Query(NamedTuple):
    id: str
    position: str  # of the feedback, as `Feedback` has it
    is_forget: bool
    has_no_other_text: bool  # so that it is rejected if none is found


class Classified(NamedTuple):
    """What an id named. Without a text, it may be one that is still queued and cannot be found."""

    text: str | None
    fields: TextFields | None = None
    is_queued: bool = False
    # A text that an example has replaced is erased, so one that is found is the newer. Only
    # where that does not hold, it has a time to compare.
    time: int | None = None

    def is_newer_than(self, example: Example | None) -> bool:
        return not example or self.time is None or self.time > example.time


_UNSETTLED = Classified(None, is_queued=True)


def find(namespace: Namespace, model: str, queries: Sequence[Query]) -> dict[Query, Classified]:
    """Also finds a text that is still in its queue, so feedback can follow `submit` at once."""
    found, queued = {}, dict[tuple[bytes, bytes], dict[str, Classified]]()
    replies = namespace.run(_RETAINED, model, msgspec.json.encode(queries)) if queries else []
    for query, reply in zip(queries, replies, strict=True):
        match reply:
            case [b"retained", data, time]:
                text, fields = retained_text.unpack(data)
                found[query] = Classified(text.decode(), fields, time=time if time >= 0 else None)
            case [b"waiting", queue, entry]:
                if (queue, entry) not in queued:
                    queued[queue, entry] = _queued_texts(namespace, queue.decode(), entry.decode())
                # If the entry has been answered meanwhile, the next look finds its text.
                if (waiting := queued[queue, entry].get(query.id, _UNSETTLED)).text != "":
                    found[query] = waiting
            case [b"unsettled"]:
                found[query] = _UNSETTLED
    return found


def _queued_texts(namespace: Namespace, queue: str, entry: str) -> dict[str, Classified]:
    """By id; empty where the text has a fault."""
    for _, fields in namespace.redis.xrange(namespace.keys.queue(queue), entry, entry):
        request = parse_request(entry, fields)
        texts = zip(request.ids or (), request.texts, request.each_texts_fields(), strict=False)
        return {id: Classified(text, given, is_queued=True) for id, text, given in texts}
    return {}
