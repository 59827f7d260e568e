"""`bayesq status`."""

import shlex
import time
from collections.abc import Iterator

import click
import msgspec
from redis.exceptions import ResponseError

from bayesq.cli.main import server_options
from bayesq.cli.options import json_option
from bayesq.cli.session import session
from bayesq.cli.terminal import in_bytes, in_time, show, show_json, show_table
from bayesq.producer.wire.fields import FEEDBACK
from bayesq.worker.link import Link
from bayesq.worker.monitoring import health
from bayesq.worker.monitoring.health import Health

_SAMPLE_SECONDS = 0.4
_OLD_SECONDS = 30


@click.command()
@json_option
@server_options
def status(as_json: bool) -> None:
    """Show workers, backlog, rates, memory, retention, and whatever holds things up."""
    with session(start_server=False) as current:
        started, before = time.monotonic(), health.look(current.link)
        time.sleep(_SAMPLE_SECONDS)
        elapsed, now = time.monotonic() - started, health.look(current.link)
        durability = _durability(current.link)
    queues = {}
    for name, queue in now.queues.items():
        added = queue.added - before.queues[name].added
        served = added - queue.backlog + before.queues[name].backlog
        rates = {"in_per_second": round(added / elapsed), "out_per_second": round(served / elapsed)}
        queues[name] = {"backlog": queue.backlog, "oldest_seconds": queue.oldest_seconds, **rates}
    problems = list(_problems(now))
    if as_json:
        totals = {
            "workers": now.ready,
            "backlog": now.jobs + sum(q.backlog for q in now.queues.values()),
        }
        details = {
            "queues": queues,
            "processes": now.workers,
            "durability": durability,
            "problems": problems,
        }
        show_json(msgspec.structs.asdict(now) | totals | details)
        return
    starting = len(now.workers) - now.ready
    limit = f"of {in_bytes(now.max_memory)}" if now.max_memory else "with no maxmemory"
    show(
        f"Workers: {now.ready}{f', and {starting} starting' if starting else ''}. RQ jobs "
        f"waiting: {now.jobs:,}."
    )
    show_table(
        ["queue", "entries waiting", "oldest", "in/s", "out/s"],
        [
            (
                name,
                q["backlog"],
                in_time(q["oldest_seconds"]),
                q["in_per_second"],
                q["out_per_second"],
            )
            for name, q in queues.items()
        ],
    )
    show(f"Memory: {in_bytes(now.used_memory)} {limit}.")
    for name, kept in now.retention.items():
        show(
            f"Retention, {name}: {in_time(kept.window_seconds)}, using {in_bytes(kept.bytes)} of "
            f"{in_bytes(kept.budget_bytes)}."
        )
    show(f"Durability: {durability}.")
    for problem in problems or ["Nothing is holding things up."]:
        show(f"! {problem}" if problems else problem)


def _problems(now: Health) -> Iterator[str]:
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
    if now.ready and not now.suspended and not now.paused:
        for name, queue in now.queues.items():
            if queue.oldest_seconds > _OLD_SECONDS:
                remedy = (
                    "one worker learns at a time, so send it more slowly or in batches"
                    if name == FEEDBACK
                    else "add workers with `bayesq worker`"
                )
                yield f"The {name} queue is {in_time(queue.oldest_seconds)} behind: {remedy}."
    if now.dead_letters:
        yield (
            f"Dead letters: {now.dead_letters:,}. "
            "See `bayesq dead list`, then `bayesq dead retry --all`."
        )
    if now.rejected:
        yield f"Rejected feedback: {now.rejected:,}. See `bayesq rejected`."


def _durability(link: Link) -> str:
    replicated = link.redis.info("replication").get("connected_slaves")
    failover = (
        "; a failover can lose the writes that the replica had not received" if replicated else ""
    )
    if not link.redis.info("persistence").get("aof_enabled"):
        return (
            "the append-only file is off, so a crash can lose everything since the last "
            f"snapshot{failover}"
        )
    try:
        policy = link.redis.config_get("appendfsync").get("appendfsync")
    except ResponseError:  # managed servers deny CONFIG
        policy = None
    losses = {
        "always": "appendfsync always, so a crash loses no acknowledged write",
        "everysec": "appendfsync everysec, so a crash can lose the last two seconds of writes",
        "no": (
            "appendfsync no, so a crash can lose what the system had not flushed, often 30 seconds"
        ),
    }
    unknown = (
        "the append-only file is on, with an appendfsync that we may not read; the usual "
        "everysec can lose the last two seconds of writes"
    )
    return losses.get(policy, unknown) + failover
