"""`bayesq groups`."""

import click

from bayesq.admin import groups as consumer_groups
from bayesq.cli.context import open_context
from bayesq.cli.main import server_options
from bayesq.cli.options import confirm, json_option, yes_option
from bayesq.cli.terminal import safe, show, show_json, show_table


@click.group()
def groups() -> None:
    """Consumer groups on the results streams."""


@groups.command("list")
@json_option
@server_options
def list_groups(as_json: bool) -> None:
    """List the groups, and how many answers each has yet to acknowledge."""
    with open_context() as context:
        found = consumer_groups.list_groups(context.namespace)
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
    with open_context() as context:
        consumer_groups.check_group(context.namespace, name, reply_to)
        confirm(
            f"Drop group {safe(name)}? The answers that it has not read may then be trimmed.", yes
        )
        consumer_groups.drop_group(context.namespace, name, reply_to)
    show_json({"dropped": name}) if as_json else show(f"Dropped group {name}")
