"""Options that several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from bayesq.producer.calls.outgoing import checked_name
from bayesq.protocol.wire.fields import DEFAULT_MODEL

Command = Callable[..., Any]

model_option = click.option(
    "--model",
    "-m",
    default=DEFAULT_MODEL,
    envvar="BAYESQ_MODEL",
    show_default=True,
    metavar="NAME",
    callback=lambda _context, _option, name: checked_name(name, "a model's name"),
    help="The model.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")

_COLUMN = {"metavar": "COLUMN"}
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "--text-column": _COLUMN
    | {"multiple": True, "help": "A name or a position; repeat it to join columns."},
    "--label-column": _COLUMN | {"help": "A name or a position."},
    "--id-column": _COLUMN | {"help": "A name or a position; never guessed."},
    "--no-header": {"is_flag": True, "help": "The first row is data."},
    "--sheet": {"metavar": "SHEET", "help": "A workbook's sheet, by name or position."},
    "--encoding": {"metavar": "NAME", "help": "Such as gbk or cp1252."},
}


def file_options(command: Command) -> Command:
    """Passes them to the command as one argument, `reading`."""

    @functools.wraps(command)
    def with_reading(**values: Any) -> Any:
        from bayesq.files import ReadOptions

        given = [values.pop(name[2:].replace("-", "_")) for name in _FILE_OPTIONS]
        return command(reading=ReadOptions(*given), **values)

    decorated: Command = with_reading
    for name, attributes in reversed(_FILE_OPTIONS.items()):
        decorated = click.option(name, **attributes)(decorated)
    return decorated


def confirm(question: str, yes: bool) -> None:
    try:
        if not (yes or click.confirm(question, err=True)):
            raise click.Abort
    except click.Abort:
        raise click.ClickException("nothing was changed: answer y, or pass --yes") from None
