"""Who taught a model what, and taking it back: `examples` and `revert`."""

import re
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

import click

from bayesq.admin.examples import preview_revert, search, write_sheet
from bayesq.cli.context import open_context
from bayesq.cli.main import server_options
from bayesq.cli.options import Command, json_option, model_option
from bayesq.cli.terminal import safe, show, show_json
from bayesq.model_store.storage.examples import Example, Selection, Version
from bayesq.protocol.units import counted

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def _moment(_context: click.Context, _option: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    if ago := re.fullmatch(r"(\d{1,6})([smhd])", value):
        return int(1e6 * (time.time() - int(ago[1]) * _UNITS[ago[2]]))
    try:
        seconds = (
            float(value)
            if re.fullmatch(r"\d{10}(\.\d+)?", value)
            else datetime.fromisoformat(value).timestamp()
        )
    except (ValueError, OverflowError):
        raise click.BadParameter("give a time such as 2027-03-01, 2027-03-01T09:30 or 2h") from None
    return round(1e6 * seconds)


def _selection_options(command: Command) -> Command:
    command = click.option("--source", help="Given by this source.")(command)
    command = click.option(
        "--until", callback=_moment, metavar="TIME", help="Given before this time."
    )(command)
    meaning = (
        "Given at or after this time: ISO 8601 (local unless it has an offset), Unix seconds, or "
        "30m, 2h, 7d ago."
    )
    return click.option("--since", callback=_moment, metavar="TIME", help=meaning)(command)


@click.command()
@_selection_options
@click.option("--label", help="With this label.")
@click.option("--id", help="With this id.")
@click.option("--contains", metavar="TEXT", help="Whose text contains this, in any case.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="At most this many.")
@click.option("--output", "-o", metavar="PATH", help="Write a sheet to relabel and train on.")
@model_option
@json_option
@server_options
def examples(
    label: str | None,
    id: str | None,
    contains: str | None,
    limit: int | None,
    output: str | None,
    model: str,
    as_json: bool,
    **selected: Any,
) -> None:
    """List a model's examples, oldest first. JSON also has the versions that each replaced."""
    with open_context(model) as context:

        def matching() -> Iterator[tuple[str, Example]]:
            found = search(
                context.store, model, Selection(**selected), label=label, id=id, contains=contains
            )
            return islice(found, limit)

        if output is not None:
            written = write_sheet(output, matching)
            if as_json:
                show_json({"examples": written})
            else:
                show(f"Wrote {counted(written, 'example')}: edit the labels, then train on it.")
            return
        for each_id, example in matching():
            *history, now = map(_as_json, example.versions())
            if as_json:
                show_json({"id": each_id, **now, "history": history})
            else:
                cells = (
                    each_id,
                    now["time"][:19],
                    example.source or "-",
                    example.label,
                    safe(example.text, 80),
                    *(safe(f"{name}={value}", 80) for name, value in example.fields.items()),
                )
                click.echo("\t".join(map(safe, cells)))


@click.command()
@_selection_options
@click.option("--dry-run", is_flag=True, help="Show what would change, and stop.")
@model_option
@json_option
@server_options
def revert(dry_run: bool, model: str, as_json: bool, **selected: Any) -> None:
    """Take back the feedback that matches all the options, and keep the rest.

    An example returns to its newest other version, or is removed if it has none.
    """
    selection = Selection(**selected)
    if selection == Selection():
        raise click.UsageError("give --since, --until or --source")
    with open_context(model) as context:
        counts = preview_revert(context.store, model, selection)
        if not dry_run:
            context.served().operate("revert", **selected)
    if as_json:
        show_json(
            {"restored": counts["restored"], "removed": counts["removed"], "dry_run": dry_run}
        )
    else:
        verbs = ("Would restore", "remove") if dry_run else ("Restored", "removed")
        show(
            f"{verbs[0]} an earlier version of {counted(counts['restored'], 'example')}, "
            f"and {verbs[1]} {counts['removed']:,}."
        )


def _as_json(version: Version) -> dict[str, Any]:
    moment = datetime.fromtimestamp(version.time / 1e6).astimezone().isoformat()
    shown = {"label": version.label, "text": version.text, "time": moment, "source": version.source}
    return shown | {"fields": version.fields} if version.fields else shown
