"""The commands about one text: `feedback`, `forget` and `explain`."""

import click

from bayesq.cli.context import open_context
from bayesq.cli.main import server_options
from bayesq.cli.options import field_option, json_option, model_option
from bayesq.cli.terminal import show, show_json, show_table
from bayesq.producer import BayesqError, Word

_WORDS_SHOWN = 10


@click.command()
@click.argument("given_text", metavar="[TEXT]", required=False)
@click.option("--label", "-l", required=True, help="The right label.")
@click.option("--text", help="The same as TEXT.")
@click.option("--id", help="The example's id, or that of a classified text.")
@click.option("--source", help="Who says so, for `revert`.")
@field_option
@model_option
@json_option
@server_options
def feedback(
    given_text: str | None,
    label: str,
    text: str | None,
    id: str | None,
    source: str | None,
    fields: dict[str, str],
    model: str,
    as_json: bool,
) -> None:
    """Learn that TEXT, or the text known by --id, has this label."""
    text = _one_of(given_text, text, id, "give TEXT, --id or both")
    with open_context(model) as context:
        receipt = context.served().feedback(
            label, text=text, id=id, fields=fields or None, source=source
        )
    assert receipt
    if as_json:
        show_json(receipt)
    else:
        show(f"{receipt.outcome} {receipt.id}")


@click.command()
@click.argument("given_id", metavar="[ID]", required=False)
@click.option("--id", help="The same as ID.")
@click.option("--text", help="The text of an example that was given no id.")
@model_option
@json_option
@server_options
def forget(
    given_id: str | None, id: str | None, text: str | None, model: str, as_json: bool
) -> None:
    """Remove an example: its counts, its text, its history, and the text retained under ID."""
    id = _one_of(given_id, id, text, "give ID or --text")
    with open_context(model) as context:
        found = context.served().forget(id, text=text)
    if as_json:
        show_json({"found": found, "outcome": "forgotten" if found else "not_found"})
    elif found:
        show("forgotten")
    elif id is None:
        show("not found: if the example has an id, `bayesq examples --contains TEXT` shows it")
    else:
        show("not found: no example and no retained text has that id")


@click.command()
@click.argument("text")
@field_option
@model_option
@json_option
@server_options
def explain(text: str, fields: dict[str, str], model: str, as_json: bool) -> None:
    """Show the words of TEXT that spoke for its label, and for the runner-up."""
    with open_context(model) as context:
        explanation = context.served().explain(text, fields=fields)
    result = explanation.result
    if result.error:
        raise BayesqError(result.error)
    sides = {"for_label": explanation.for_label(), "for_runner_up": explanation.for_runner_up()}
    if as_json:
        answer = {"label": result.label, "confidence": result.confidence, "status": result.status}
        answer |= {"reason": result.reason} if result.reason else {}
        answer |= {"field_words": explanation.field_words} if fields else {}
        show_json(answer | {"runner_up": explanation.runner_up, "words": explanation.words} | sides)
    elif not explanation.runner_up:
        show("unsure: the model knows none of these words, or has fewer than two labels")
    else:
        why = f": {result.reason}" if result.reason else ""
        show(
            f"{result.label} ({result.confidence:.1%}, {result.status}{why}); runner-up "
            f"{explanation.runner_up}"
        )
        for label, words in zip((result.label, explanation.runner_up), sides.values(), strict=True):
            show()
            _show_words(label, words)


def _show_words(label: str, words: list[Word]) -> None:
    rows = [(word.word, f"{abs(word.margin):.2f}") for word in words[:_WORDS_SHOWN]]
    show_table([f"for {label}", "by"], rows or [("(no word)", "")])


def _one_of(argument: str | None, option: str | None, other: str | None, usage: str) -> str | None:
    given = [value for value in (argument, option) if value is not None]
    if len(given) > 1 or (not given and other is None):
        raise click.UsageError(usage)
    return given[0] if given else None
