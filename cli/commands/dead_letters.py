"""`bayesq dead` and `bayesq rejected`."""

from collections.abc import Iterable

import click

from bayesq.admin import dead_letters
from bayesq.cli.context import open_context
from bayesq.cli.main import server_options
from bayesq.cli.options import json_option
from bayesq.cli.terminal import safe, show, show_json

_entries_argument = click.argument("entries", nargs=-1, metavar="[ENTRY]...")
_all_option = click.option("--all", "every", is_flag=True, help="Every dead letter.")


@click.group()
def dead() -> None:
    """Requests that workers kept failing on. Each was answered with an error."""


@dead.command("list")
@json_option
@server_options
def list_dead(as_json: bool) -> None:
    """List the dead letters, oldest first."""
    with open_context() as context:
        _show(dead_letters.dead_letters(context.namespace), as_json)


@dead.command("retry")
@_entries_argument
@_all_option
@json_option
@server_options
def retry_dead(entries: tuple[str, ...], every: bool, as_json: bool) -> None:
    """Queue dead letters again, as new requests."""
    with open_context() as context:
        count = dead_letters.retry(context.namespace, _chosen(entries, every))
    show_json({"retried": count}) if as_json else show(f"Queued {count:,} again")


@dead.command("drop")
@_entries_argument
@_all_option
@json_option
@server_options
def drop_dead(entries: tuple[str, ...], every: bool, as_json: bool) -> None:
    """Delete dead letters."""
    with open_context() as context:
        count = dead_letters.drop(context.namespace, _chosen(entries, every))
    show_json({"dropped": count}) if as_json else show(f"Dropped {count:,}")


@click.command()
@json_option
@server_options
def rejected(as_json: bool) -> None:
    """List rejected feedback with the reasons, oldest first."""
    with open_context() as context:
        _show(dead_letters.rejected_feedback(context.namespace), as_json)


def _show(requests: Iterable[dict[str, str]], as_json: bool) -> None:
    for fields in requests:
        if as_json:
            show_json(fields)
        else:
            names = "entry", "queue", "model", "id", "label", "error", "text"
            click.echo("\t".join(safe(fields.get(name, "-"), 100) for name in names))


def _chosen(entries: tuple[str, ...], every: bool) -> tuple[str, ...] | None:
    if bool(entries) == every:
        raise click.UsageError("name the entries, or pass --all")
    return None if every else entries
