"""Puts answers, retained texts and counters in the form that `lua/answer.lua` takes."""

import secrets
from collections import Counter
from typing import Any

from msgspec import Struct, field

from bayesq.producer.wire import records
from bayesq.producer.wire.answers import Sheet, heading
from bayesq.producer.wire.fields import INBOX, index_field
from bayesq.producer.wire.requests import Request
from bayesq.worker.link import wire_values

_RECORD_BYTES, _INDEX_BYTES = 200, 110  # what Redis spends beside the data


class Record(Struct):
    name: str
    bytes: int
    for_review: bool
    fields: list[str]  # in the index, for the ids that callers gave
    pointers: list[str]


class Commit(Struct):
    worker: str
    queue: str
    budget: int
    entries: list[str] = []
    retry_keys: list[str] = []
    reply_tos: list[str] = []
    answers: list[list[Any]] = []
    records: list[Record] = []
    dead: list[list[Any]] = []
    counters: Counter[str] = field(default_factory=Counter)


def name_texts(sheet: Sheet, requests: list[Request]) -> str:
    """Gives the sheet its ids, and returns the name of the record that made-up ones refer to."""
    name = secrets.token_hex(7)
    sheet.ids, start = records.made_up_ids(name, len(sheet.statuses)), 0
    for request in requests:
        if request.ids:
            for at, id in enumerate(request.ids, start):
                if id:
                    sheet.ids[at] = id
        start += len(request.texts)
    return name


def retain(
    name: str,
    queue: str,
    time: int,
    requests: list[Request],
    texts: list[str],
    sheet: Sheet,
    *,
    is_job: bool,
) -> tuple[Record, bytes]:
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
    fields = [index_field(sheet.model, id) for id in newest]
    data = records.pack(time, fields, sheet, texts)
    record = Record(
        name,
        len(data) + _RECORD_BYTES + _INDEX_BYTES * len(fields) + sum(map(len, fields)),
        for_review=queue == INBOX and "unsure" in sheet.statuses,
        fields=fields,
        pointers=[f"{name}.{at} {order}" for at, order in newest.values()],
    )
    return record, data


def answer_fields(request: Request, sheet: Sheet, start: int) -> list[Any]:
    """The answer to a request whose texts begin at `start` in the sheet."""
    fields = heading("result", request)
    if not request.many:
        own = sheet.one_as_fields(start)
        return fields + (wire_values(own) if sheet.tops else own)
    if len(request.texts) < len(sheet.ids):
        sheet = sheet.part(start, start + len(request.texts))
    if request.fault:
        fields += "status", "error", "code", request.fault.code, "error", str(request.fault)
    return fields + wire_values(sheet.as_fields())
