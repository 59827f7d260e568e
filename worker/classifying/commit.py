"""Puts answers, retained texts and counters in the form that `lua/answer.lua` takes."""

import secrets
from collections import Counter
from typing import Any

from msgspec import Struct, field

from bayesq.protocol.counters import RETRIES
from bayesq.protocol.keys import INBOX, WORKER_GROUP, Keys, id_field
from bayesq.protocol.scripts import Command, Script, lua
from bayesq.protocol.wire import records
from bayesq.protocol.wire.answers import ResultColumns, heading
from bayesq.protocol.wire.packing import lua_strings, pack
from bayesq.protocol.wire.requests import Request
from bayesq.worker.scripts import PUBLISHING_LUA, RETENTION_LUA

_ANSWER = Script(
    records.RECORDS_LUA,
    PUBLISHING_LUA,
    RETENTION_LUA,
    lua(__package__, "answer", GROUP=WORKER_GROUP),
    flags="allow-oom",  # or a full server could never be drained
)
_RECORD_BYTES, _INDEX_BYTES = 200, 110  # what Redis spends beside the data


class RecordInfo(Struct):
    """What the script must know of a record, beside its bytes."""

    name: str
    bytes: int
    for_review: bool
    fields: list[str]  # in the index, for the ids that callers gave
    pointers: list[str]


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
        return _ANSWER.command(keys, pack(self), RETRIES.field(self.queue), *records)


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
    *,
    is_job: bool,
) -> tuple[RecordInfo, bytes]:
    newest: dict[str, tuple[int, str]] = {}
    start = 0
    for request in requests:
        if request.ids:
            # This orders submissions of one id, across the two queues and RQ's jobs.
            milliseconds, sequence = (time // 1000, "0") if is_job else request.entry.split("-")
            order = f"{milliseconds}{min(int(sequence), 999):03}"
            for at, id in enumerate(request.ids, start):
                if id in newest:
                    texts[newest[id][0]] = ""
                if id:
                    newest[id] = at, order
        start += len(request.texts)
    fields = [id_field(columns.model, id) for id in newest]
    data = records.pack(time, fields, columns, texts)
    record = RecordInfo(
        name,
        len(data) + _RECORD_BYTES + _INDEX_BYTES * len(fields) + sum(map(len, fields)),
        for_review=queue == INBOX and "unsure" in columns.statuses,
        fields=fields,
        pointers=[f"{name}.{at} {order}" for at, order in newest.values()],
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
