"""What needs an operator: dead letters, rejected feedback and stalled consumer groups."""

import click

from bayesq.cli.main import server_options
from bayesq.cli.options import confirm, json_option, yes_option
from bayesq.cli.session import session
from bayesq.cli.terminal import safe, show, show_json, show_table
from bayesq.producer import BayesqError
from bayesq.producer.wire.fields import results_stream
from bayesq.worker import set_aside
from bayesq.worker.link import Link
from bayesq.worker.monitoring import health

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
    _list("dead", as_json)


@dead.command("retry")
@_entries_argument
@_all_option
@json_option
@server_options
def retry_dead(entries: tuple[str, ...], every: bool, as_json: bool) -> None:
    """Queue dead letters again, as new requests."""
    with session() as current:
        count = sum(
            set_aside.retry(current.link, entry) for entry in _chosen(current.link, entries, every)
        )
    show_json({"retried": count}) if as_json else show(f"Queued {count:,} again")


@dead.command("drop")
@_entries_argument
@_all_option
@json_option
@server_options
def drop_dead(entries: tuple[str, ...], every: bool, as_json: bool) -> None:
    """Delete dead letters."""
    with session() as current:
        link = current.link
        count = sum(
            link.redis.xdel(f"{link.prefix}dead", entry) for entry in _chosen(link, entries, every)
        )
    show_json({"dropped": count}) if as_json else show(f"Dropped {count:,}")


@click.command()
@json_option
@server_options
def rejected(as_json: bool) -> None:
    """List rejected feedback with the reasons, oldest first."""
    _list("rejected", as_json)


@click.group()
def groups() -> None:
    """Consumer groups on the results streams."""


@groups.command("list")
@json_option
@server_options
def list_groups(as_json: bool) -> None:
    """List the groups, and how many answers each has yet to acknowledge."""
    with session() as current:
        found = health.groups(current.link)
    if as_json:
        show_json({"groups": found})
    else:
        rows = [
            (each.name, each.reply_to, each.unacknowledged, "stalled" * each.stalled)
            for each in found
        ]
        show_table(["group", "reply_to", "unacknowledged", ""], rows)


@groups.command("drop")
@click.argument("name")
@click.option("--reply-to", help="The group is on this reply_to's stream.")
@yes_option
@json_option
@server_options
def drop_group(name: str, reply_to: str | None, yes: bool, as_json: bool) -> None:
    """Delete a group, so that its stream is trimmed again."""
    with session() as current:
        link = current.link
        stream = results_stream(link.prefix, reply_to)
        if not link.redis.exists(stream) or name.encode() not in [
            each["name"] for each in link.redis.xinfo_groups(stream)
        ]:
            raise BayesqError(f"{stream} has no group {name!r}: see `bayesq groups list`")
        confirm(
            f"Drop group {safe(name)}? The answers that it has not read may then be trimmed.", yes
        )
        link.redis.xgroup_destroy(stream, name)
    show_json({"dropped": name}) if as_json else show(f"Dropped group {name}")


def _list(stream: str, as_json: bool) -> None:
    with session() as current:
        for entry, raw in set_aside.read(current.link, stream):
            fields = {
                name.decode(errors="replace"): value.decode(errors="replace")
                for name, value in raw.items()
            }
            if as_json:
                show_json(fields | {"entry": entry.decode()})
            else:
                cells = (
                    fields.get(name, "-")
                    for name in ("queue", "model", "id", "label", "error", "text")
                )
                click.echo("\t".join([entry.decode(), *(safe(cell, 100) for cell in cells)]))


def _chosen(link: Link, entries: tuple[str, ...], every: bool) -> list[str]:
    if bool(entries) == every:
        raise click.UsageError("name the entries, or pass --all")
    known = [entry.decode() for entry, _ in set_aside.read(link, "dead")]
    if missing := set(entries).difference(known):
        raise BayesqError(f"there is no dead letter {min(missing)}: see `bayesq dead list`")
    return list(entries) or known
