"""Puts answers, retained texts and counters in the form that `lua/answer.lua` takes."""

import secrets
from collections import Counter
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field

from bayesq.protocol.counters import DEAD, RETRIES
from bayesq.protocol.keys import INBOX, WORKER_GROUP, Keys, id_field
from bayesq.protocol.scripts import Command, Script, lua
from bayesq.protocol.wire import records, retained_text
from bayesq.protocol.wire.answers import ResultColumns, heading
from bayesq.protocol.wire.packing import lua_strings, pack
from bayesq.protocol.wire.requests import Request, fields_of
from bayesq.worker.scripts import JOB, PUBLISHING_LUA, VERSIONS_LUA

_ANSWER = Script(
    VERSIONS_LUA,
    records.RETENTION_LUA,
    PUBLISHING_LUA,
    lua(__package__, "answer", GROUP=WORKER_GROUP),
    flags="allow-oom",  # or a full server could never be drained
)
_RECORD_BYTES, _INDEX_BYTES = 200, 150  # what Redis spends beside the data


class RecordInfo(Struct):
    """What the script must know of a record, beside its bytes."""

    name: str
    model: str  # whose part of the budget it takes
    bytes: int
    for_review: bool
    fields: list[str]  # in the index, for the ids that callers gave
    pointers: list[str]  # as `versions.lua` describes them, less their last part


class Commit(Struct):
    """All that answering a batch writes."""

    worker: str
    queue: str
    budget: int
    entries: list[str] = []
    retry_keys: list[str] = []
    reply_tos: list[str] = []
    answers: list[list[Any]] = []
    records: list[RecordInfo] = []
    dead: list[list[Any]] = []
    counters: Counter[str] = field(default_factory=Counter)

    def command(self, keys: Keys, records: list[bytes]) -> Command:
        return _ANSWER.command(
            keys, pack(self), RETRIES.field(self.queue), DEAD.field(self.queue), *records
        )


def name_texts(columns: ResultColumns, requests: list[Request]) -> str:
    """Fills in the ids, and returns the name of the record that made-up ones refer to."""
    name = secrets.token_hex(7)
    columns.ids, start = records.made_up_ids(name, len(columns.statuses)), 0
    for request in requests:
        if request.ids:
            for at, id in enumerate(request.ids, start):
                if id:
                    columns.ids[at] = id
        start += len(request.texts)
    return name


def retain(
    name: str,
    queue: str,
    time: int,
    requests: list[Request],
    texts: list[str],
    columns: ResultColumns,
    job_queued_ms: int | None,
) -> tuple[RecordInfo, bytes]:
    fields, pointers, start = [], [], 0
    for request in requests:
        if request.ids:
            origin = f"{JOB} {job_queued_ms}-0" if job_queued_ms else f"{queue} {request.entry}"
            places = [(at, id) for at, id in enumerate(request.ids, start) if id]
            fields += [id_field(columns.model, id) for _, id in places]
            pointers += [f"{name}.{at} {origin}" for at, _ in places]
        start += len(request.texts)
    packed: Iterable[bytes] = map(str.encode, texts)
    if given := fields_of(requests):
        packed = map(retained_text.pack, texts, given)
    if queue == INBOX:  # in bulk, speed matters most
        packed = map(retained_text.compress, packed)
    data = records.pack(time, fields, columns, packed)
    record = RecordInfo(
        name,
        # The names of models that do not exist may be anything, so they share one part.
        model=columns.model if columns.model_version else "",
        bytes=len(data) + _RECORD_BYTES + _INDEX_BYTES * len(fields) + sum(map(len, fields)),
        for_review=queue == INBOX and "unsure" in columns.statuses,
        fields=fields,
        pointers=pointers,
    )
    return record, data


def answer_fields(request: Request, columns: ResultColumns, start: int) -> list[Any]:
    """The answer to a request whose texts begin at `start` in the columns."""
    fields = heading("result", request)
    if not request.many:
        own = columns.one_as_fields(start)
        return fields + (lua_strings(own) if columns.tops else own)
    if len(request.texts) < len(columns.ids):
        columns = columns.part(start, start + len(request.texts))
    if request.fault:
        fields += "status", "error", "code", request.fault.code, "error", str(request.fault)
    return fields + lua_strings(columns.as_fields())
