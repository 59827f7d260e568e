"""`bayesq status`."""

import time

import click
import msgspec

from bayesq.admin import health
from bayesq.admin.problems import problems as find_problems
from bayesq.cli.context import open_context
from bayesq.cli.main import server_options
from bayesq.cli.options import json_option
from bayesq.cli.terminal import show, show_json, show_table
from bayesq.protocol.units import in_bytes, in_time

_SAMPLE_SECONDS = 0.4


@click.command()
@json_option
@server_options
def status(as_json: bool) -> None:
    """Show workers, backlog, rates, memory, retention, and whatever holds things up."""
    with open_context(start_server=False) as context:
        started, before = time.monotonic(), health.look(context.namespace)
        time.sleep(_SAMPLE_SECONDS)
        elapsed, now = time.monotonic() - started, health.look(context.namespace)
        durability = health.durability(context.namespace)
    queues = {}
    for name, queue in now.queues.items():
        added = queue.added - before.queues[name].added
        served = added - queue.backlog + before.queues[name].backlog
        rates = {"in_per_second": round(added / elapsed), "out_per_second": round(served / elapsed)}
        queues[name] = {"backlog": queue.backlog, "oldest_seconds": queue.oldest_seconds, **rates}
    problems = [problem.message for problem in find_problems(now)]
    if as_json:
        totals = {
            "workers": now.ready,
            "backlog": now.backlog,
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
