"""`bayesq classify`."""

import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

import click

from bayesq.cli import stdin
from bayesq.cli.context import Context, open_context
from bayesq.cli.main import server_options
from bayesq.cli.options import field_option, file_options, json_option, model_option
from bayesq.cli.terminal import progress, safe, show_json, tell
from bayesq.files import ReadOptions, Row, Source, open_output, open_source
from bayesq.files.own_files import GUESS
from bayesq.producer import BayesqError, Result
from bayesq.protocol.limits import MAX_TOP

_CHUNK = 1024
_safe_label = cache(safe)


@click.command()
@click.argument("texts", nargs=-1, metavar="[TEXT]...")
@click.option(
    "--file", "path", metavar="PATH", help='A file of texts; "-" reads standard input as one.'
)
@click.option(
    "--output", "-o", metavar="PATH", help="Write the file's columns with the answers added."
)
@click.option(
    "--top",
    type=click.IntRange(0, MAX_TOP),
    default=0,
    metavar="K",
    help="Also list the K best labels.",
)
@field_option
@file_options
@model_option
@json_option
@server_options
def classify(
    texts: tuple[str, ...],
    path: str | None,
    output: str | None,
    top: int,
    fields: dict[str, str],
    reading: ReadOptions,
    model: str,
    as_json: bool,
) -> None:
    """Classify each TEXT, the rows of a file, or the lines of standard input as they come.

    Prints a line for each text, in order: its label, confidence and status.
    """
    as_file = path is not None or output is not None or reading != ReadOptions()
    if texts and as_file:
        raise click.UsageError("TEXT does not go with --file, --output or the options for files")
    if "" in (path, output):  # as from a variable that is not set
        raise click.UsageError("--file and --output each take a path")
    if as_file:
        with (
            open_source(path or "-", reading, labelled=False) as source,
            open_context(model) as context,
        ):
            statuses = _classify_file(context, source, output, top, fields, as_json)
    else:
        with open_context(model) as context:
            context.metadata()
            client, statuses = context.served(), Counter[str]()
            for burst in [iter(texts)] if texts else stdin.bursts():
                items = ({"text": text, "fields": fields} for text in burst) if fields else burst
                _print(client.classify_many(items, top=top), statuses, as_json)
    if statuses["error"] == statuses.total() > 0:
        raise BayesqError("no text could be classified: each answer has the cause")
    if output or statuses["error"]:
        tell(", ".join(f"{statuses[name]:,} {name}" for name in ("ok", "unsure", "error")))


def _classify_file(
    context: Context,
    source: Source,
    path: str | None,
    top: int,
    fields: dict[str, str],
    as_json: bool,
) -> Counter[str]:
    options, statuses = context.metadata().options, Counter[str]()
    has_replies = bool(options.replies or options.unsure_reply)
    sent = deque[Row]()

    def texts() -> Iterator[Any]:
        is_plain = source.columns.id is None and not source.columns.fields and not fields
        for row in source:
            sent.append(row)
            text = "" if row.problem else row.text  # still answered, so that it keeps its place
            yield (
                text
                if is_plain
                else {"text": text, "id": row.id, "fields": fields | row.fields or None}
            )

    def answers() -> Iterator[tuple[Row, Result]]:
        for result in context.served().classify_many(texts(), top=top):
            row = sent.popleft()
            if result.error:
                result.error = f"{source.where(row.place)}: {row.problem or result.error}"
            yield row, result

    if not path:
        _print((result for _, result in answers()), statuses, as_json)
        return statuses
    columns = [
        "label",
        "confidence",
        "status",
        "id",
        "error",
        *["reply"] * has_replies,
        *["top"] * bool(top),
        "reason",
        GUESS,
    ]
    with open_output(path, source, columns) as output, progress("Classifying") as advance:
        pairs = answers()
        while chunk := list(islice(pairs, _CHUNK)):
            for row, result in chunk:
                values = [result.label, result.confidence, result.status, result.id, result.error]
                if has_replies or top:
                    values += [result.reply] * has_replies + [_ranking(result)] * bool(top)
                values += result.reason, result.label
                output.write(row, values)
            statuses.update([result.status for _, result in chunk])
            advance(source.progress)
    if as_json:
        show_json({name: statuses[name] for name in ("ok", "unsure", "error")})
    return statuses


def _print(results: Iterable[Result], statuses: Counter[str], as_json: bool) -> None:
    remaining = iter(results)
    while chunk := list(islice(remaining, _CHUNK)):
        statuses.update([result.status for result in chunk])
        if as_json:
            show_json(*chunk)
            continue
        sys.stdout.write("".join(map(_line, chunk)))
        sys.stdout.flush()


def _line(result: Result) -> str:
    line = f"{_safe_label(result.label)}\t{result.confidence:.3f}\t{result.status}"
    if result.error or result.top or result.reply or result.reason:
        notes = filter(None, (result.error, _ranking(result), result.reply, result.reason))
        line = "\t".join([line, *map(safe, notes)])
    return line + "\n"


def _ranking(result: Result) -> str:
    return "; ".join(f"{label} {share:.3f}" for label, share in result.top or ())
