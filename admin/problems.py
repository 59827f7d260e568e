"""What holds the service up or needs a person, and what to do about it."""

import shlex
from collections.abc import Iterator
from typing import Literal, NamedTuple

from bayesq.admin.health import Health
from bayesq.protocol.keys import FEEDBACK, INBOX
from bayesq.protocol.namespace import UNKNOWN_POLICY
from bayesq.protocol.units import in_time

_OLD_SECONDS = 30
_SHORT_WINDOW_SECONDS = 86_400


class Problem(NamedTuple):
    severity: Literal["error", "warning"]  # an error stops requests from being served
    message: str  # commands in it are between backticks


def problems(now: Health) -> list[Problem]:
    errors = [Problem("error", message) for message in _errors(now)]
    return errors + [Problem("warning", message) for message in _warnings(now)]


def _errors(now: Health) -> Iterator[str]:
    if not now.workers:
        yield "No worker is running: start one with `bayesq worker` or `bayesq up`."
    if now.suspended:
        yield "RQ's workers are suspended: run `rq resume`."
    if now.paused:
        yield f"{now.paused}."
    for group in now.groups:
        if group.stalled:
            where = f" --reply-to {shlex.quote(group.reply_to)}" if group.reply_to else ""
            yield (
                f"Consumer group {group.name} is stalled, with {group.unacknowledged:,} answers "
                "unacknowledged, so submissions are refused: run its consumer, or "
                f"`bayesq groups drop {shlex.quote(group.name)}{where}`."
            )


def _warnings(now: Health) -> Iterator[str]:
    if now.ready and not now.suspended and not now.paused:
        for name, queue in now.queues.items():
            if queue.oldest_seconds > _OLD_SECONDS:
                remedy = (
                    "one worker learns at a time, so send it more slowly or in batches"
                    if name == FEEDBACK
                    else "add workers with `bayesq worker`"
                )
                yield f"The {name} queue is {in_time(queue.oldest_seconds)} behind: {remedy}."
    kept = now.retention[INBOX]
    if kept.shortest_for is not None and kept.window_seconds < _SHORT_WINDOW_SECONDS:
        yield (
            f"Texts of model {kept.shortest_for!r} are kept for only "
            f"{in_time(kept.window_seconds)}, so later feedback by id is rejected: send the text "
            "with it, or raise BAYESQ_RETENTION_BYTES and maxmemory."
        )
    if not now.maxmemory_policy:
        yield UNKNOWN_POLICY
    if now.dead_letters:
        yield (
            f"Dead letters: {now.dead_letters:,}. "
            "See `bayesq dead list`, then `bayesq dead retry --all`."
        )
    if now.rejected:
        yield f"Rejected feedback: {now.rejected:,}. See `bayesq rejected`."
