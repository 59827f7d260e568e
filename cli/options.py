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


def _fields(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    pairs = [each.partition("=") for each in given]
    if not all(name and sign for name, sign, _ in pairs):
        raise click.BadParameter("give NAME=VALUE")
    if len({name for name, _, _ in pairs}) < len(pairs):
        raise click.BadParameter("a name is given twice")
    return {name: value for name, _, value in pairs}


field_option = click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_fields,
    help="A field of the text, such as its subject; may be repeated.",
)

_COLUMN = {"metavar": "COLUMN"}
_COLUMNS = _COLUMN | {"multiple": True}
_FLAG = {"is_flag": True}
# By the setting of ReadOptions that each gives
_FILE_OPTIONS: dict[str, tuple[str, dict[str, Any], str]] = {
    "text_columns": ("--text-column", _COLUMNS, "A name or a position; repeat it to join columns."),
    "label_column": ("--label-column", _COLUMN, "A name or a position."),
    "id_column": ("--id-column", _COLUMN, "A name or a position; never guessed."),
    "field_columns": ("--field-column", _COLUMNS, "A field of each text; may be repeated."),
    "no_subject": ("--no-subject", _FLAG, "Leave out a subject beside the text."),
    "header": ("--header/--no-header", {"default": None}, "Whether the first row names columns."),
    "separator": ("--separator", {"metavar": "TEXT"}, "Between columns, such as tab or space."),
    "sheet": ("--sheet", {"metavar": "NAME"}, "A workbook's sheet, a zip's file or a JSON list."),
    "text_per": ("--text-per", {"type": click.Choice(["file", "line"])}, "What one text is."),
    "encoding": ("--encoding", {"metavar": "NAME"}, "Such as gbk or cp1252."),
    "multi_label": (
        "--multi-label",
        {"type": click.Choice(["first", "skip", "keep"])},
        "What to do with a cell of several labels.",
    ),
    "keep_markers": ("--keep-markers", _FLAG, "Take nan, NULL, N/A and - for labels."),
    "accept_guesses": ("--accept-guesses", _FLAG, "Take our own unreviewed answers for labels."),
}


def file_options(command: Command) -> Command:
    """Passes them to the command as one argument, `reading`."""

    @functools.wraps(command)
    def with_reading(**values: Any) -> Any:
        from bayesq.files import ReadOptions

        given = {setting: values.pop(setting) for setting in _FILE_OPTIONS}
        return command(reading=ReadOptions(**given), **values)

    decorated: Command = with_reading
    for setting, (name, attributes, meaning) in reversed(_FILE_OPTIONS.items()):
        decorated = click.option(name, setting, help=meaning, **attributes)(decorated)
    return decorated


def confirm(question: str, yes: bool) -> None:
    try:
        if not (yes or click.confirm(question, err=True)):
            raise click.Abort
    except click.Abort:
        raise click.ClickException("nothing was changed: answer y, or pass --yes") from None
