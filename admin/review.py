"""The review queue: a model's newest unsure texts that nobody has labelled.

It is worked out anew for each request, so a text that was forgotten or has expired leaves no copy.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from bayesq.model_store.storage.metadata import State
from bayesq.model_store.storage.store import Store
from bayesq.producer import Result
from bayesq.protocol.namespace import Namespace
from bayesq.protocol.scripts import Script, lua
from bayesq.protocol.wire import retained_text
from bayesq.protocol.wire.fields import id_for
from bayesq.protocol.wire.records import RECORDS_LUA, made_up_ids, unpack_columns

MOST_ITEMS = 50
EXCERPT_BYTES = 6000
_STEP = 50  # records or texts in one script, so that Redis is never held for long
# A record may be megabytes, and most of its texts repeats, so a request's work has bounds.
_MOST_TEXTS = 2000
_MOST_BYTES = 4 << 20  # of answers, and again of examples

_COLUMNS = Script(RECORDS_LUA, lua(__package__, "columns"), flags="no-writes")
_EXCERPTS = Script(RECORDS_LUA, lua(__package__, "excerpts"), flags="no-writes")


class Item(Struct):
    id: str
    text: str  # its beginning, where it is long
    fields: dict[str, str]
    length: int  # bytes of the whole text
    cut: bool
    label: str  # the best guess, or empty
    confidence: float
    time: int  # microseconds


class _Unsure(NamedTuple):
    place: str
    time: int
    result: Result


def waiting(store: Store, model: str) -> list[Item]:
    if not (metadata := store.find(model)):
        return []
    unsure, room = islice(_unsure(store.namespace, model), _MOST_TEXTS), _MOST_BYTES
    newest, labelled = dict[tuple[str, int], Item](), set[tuple[str, int]]()
    while len(newest) < MOST_ITEMS and room > 0 and (some := list(islice(unsure, _STEP))):
        items = _with_texts(store.namespace, some)
        ids, size = _labelled(store, metadata.state, items)
        room -= size
        for item in items:
            content = id_for(item.text, item.fields), item.length
            if item.id in ids:
                labelled.add(content)
                newest.pop(content, None)
            elif content not in labelled:
                newest.setdefault(content, item)
    return list(newest.values())[:MOST_ITEMS]


def _unsure(namespace: Namespace, model: str) -> Iterator[_Unsure]:
    """Newest first."""
    names, room = namespace.redis.lrange(namespace.keys.unsure, 0, -1), _MOST_BYTES
    while names and room > 0:
        replies = namespace.run(_COLUMNS, model, room, *names[:_STEP])
        for name, reply in zip(names, replies, strict=False):
            if reply:
                room -= len(reply[1])
                yield from _unsure_in(name.decode(), *reply)
        del names[: len(replies)]


def _unsure_in(record: str, time: int, stored: bytes) -> Iterator[_Unsure]:
    columns = unpack_columns(record, stored)
    places = made_up_ids(record, len(columns.statuses))
    for place, result in zip(reversed(places), reversed(columns.results()), strict=True):
        if result.status == "unsure":
            yield _Unsure(place, time, result)


def _with_texts(namespace: Namespace, unsure: list[_Unsure]) -> list[Item]:
    replies = namespace.run(_EXCERPTS, EXCERPT_BYTES, *(each.place for each in unsure))
    items = []
    for (_, time, result), reply in zip(unsure, replies, strict=True):
        if reply:
            data, fields = retained_text.unpack(reply[0])
            length = len(data) if len(reply[0]) == reply[1] else reply[1]
            text = data[:EXCERPT_BYTES].decode(errors="ignore")  # it may end mid-character
            cut = length > EXCERPT_BYTES
            items.append(
                Item(result.id, text, fields, length, cut, result.label, result.confidence, time)
            )
    return items


def _labelled(store: Store, state: State, items: list[Item]) -> tuple[set[str], int]:
    """The items' ids that need no label, and about how many bytes it took to tell."""
    by_text = {item.id: id_for(item.text, item.fields) for item in items if not item.cut}
    examples = store.examples(state, list({*(item.id for item in items), *by_text.values()}))

    def is_labelled(item: Item) -> bool:
        # An older example with the same text counts: its label again would change nothing.
        own = examples.get(item.id)
        same = own and own.text.startswith(item.text) and len(own.text.encode()) == item.length
        same = own and same and own.fields == item.fields
        return bool(same or (own and own.time >= item.time) or by_text.get(item.id) in examples)

    size = sum(len(version.text) for each in examples.values() for version in each.versions())
    return {item.id for item in items if is_labelled(item)}, size
