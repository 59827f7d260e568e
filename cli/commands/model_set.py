"""`bayesq model set`."""

from typing import Any, get_args

import click

from bayesq.admin import boilerplate, model_changes, waiting
from bayesq.admin.figures import describe_tuning, tuning_figures
from bayesq.cli.context import Context, open_context
from bayesq.cli.main import server_options
from bayesq.cli.options import confirm, json_option, model_option, yes_option
from bayesq.cli.terminal import progress, show, show_json, tell
from bayesq.files import read_labels, word_lists
from bayesq.model_store.bayes.labels import Prior
from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.model_store.text.recipe import PRESETS
from bayesq.protocol.units import counted

Pairs = tuple[tuple[str, str], ...]
_SHARE = click.FloatRange(0, 1)


@click.command()
@click.option("--threshold", type=_SHARE, help="Answers less confident than this are unsure.")
@click.option(
    "--target-precision",
    type=_SHARE,
    help="Keep the threshold where this share of sure answers is right.",
)
@click.option("--preset", type=click.Choice(PRESETS), help="The method. Rebuilds the model.")
@click.option(
    "--stop-words", metavar="FILE", help='Words to ignore; "" for none. Rebuilds the model.'
)
@click.option(
    "--dictionary",
    "--user-dict",
    metavar="FILE",
    help='A jieba user dictionary; "" for none. Rebuilds the model.',
)
@click.option(
    "--encoding", metavar="NAME", help="Of the two word lists, where it is not told right."
)
@click.option(
    "--prior", type=click.Choice(get_args(Prior)), help="What the classic preset's prior counts."
)
@click.option(
    "--window",
    type=click.IntRange(0),
    metavar="N",
    help="Keep only the last N examples; 0 keeps all.",
)
@click.option(
    "--labels",
    metavar="FILE",
    help="Declare labels: one a line, or a table with label, description and reply.",
)
@click.option(
    "--retire", multiple=True, metavar="LABEL", help="Neither answer nor learn a label any more."
)
@click.option("--unretire", multiple=True, metavar="LABEL", help="Bring a retired label back.")
@click.option(
    "--rename", nargs=2, multiple=True, metavar="OLD NEW", help="Give a label a new name."
)
@click.option(
    "--merge",
    nargs=2,
    multiple=True,
    metavar="OLD INTO",
    help="Move a label's examples to another.",
)
@click.option(
    "--lock-labels/--unlock-labels",
    default=None,
    help="Refuse feedback with a new label, or allow it.",
)
@click.option(
    "--reply",
    nargs=2,
    multiple=True,
    metavar="LABEL TEXT",
    help='Return TEXT with this label; "" for none.',
)
@click.option(
    "--unsure-reply", metavar="TEXT", help='Return TEXT with unsure answers; "" for none.'
)
@click.option(
    "--fallback-label",
    metavar="LABEL",
    help='Answers with this label, such as "other", are unsure; "" for none.',
)
@click.option(
    "--not-boilerplate",
    multiple=True,
    metavar="ID",
    help="Score a passage that `model show` lists.",
)
@click.option("--boilerplate", multiple=True, metavar="ID", help="Ignore that passage again.")
@yes_option
@model_option
@json_option
@server_options
def set_model(
    rename: Pairs,
    merge: Pairs,
    yes: bool,
    model: str,
    as_json: bool,
    **given: Any,
) -> None:
    """Change a model's settings or labels. The model is created if there is none."""
    options, recipe, labels = _options(given), _recipe(given), _labels(given)
    vetoes = dict.fromkeys(given["boilerplate"], False) | dict.fromkeys(
        given["not_boilerplate"], True
    )
    if not (vetoes or options or recipe or labels or rename or merge):
        raise click.UsageError(
            "give at least one setting; `bayesq model show` lists the current ones"
        )
    with open_context(model) as context:
        before = context.store.find(model)
        if before and 0 < (given["window"] or 0) < before.state.examples:
            surplus = counted(before.state.examples - given["window"], "example")
            confirm(f"That window drops the oldest {surplus} for good. Set it?", yes)
        client = context.served()
        if vetoes:
            boilerplate.veto(context.store, client, vetoes)
        for old, new in rename:
            _relabel(context, old, new, merging=False)
        for old, new in merge:
            _relabel(context, old, new, merging=True)
        if given["target_precision"] is not None:
            if recipe or not before:
                client.operate("set", recipe=recipe)
            _check_reachable(context, given["target_precision"])
        dropped = client.operate("set", options=options, recipe=recipe, **labels)
        outdates_tuning = recipe or merge or "retire" in labels or "fallback_label" in options
        metadata = context.wait_until_tuned() if outdates_tuning else context.metadata()
    if recipe:
        waiting.check_rebuilt(metadata)
    if dropped:
        tell(f"Dropped {counted(dropped, 'example')} outside the window")
    _warn_if_unused(metadata, given)
    _warn_about_labels(before, metadata, labels, options.get("fallback_label"))
    if as_json:
        show_json(
            {"version": metadata.state.version, "examples": metadata.state.examples}
            | tuning_figures(metadata)
        )
    else:
        show(f"{'Updated' if before else 'Created'} model {model}. {describe_tuning(metadata)}")


def _warn_if_unused(metadata: ModelMetadata, given: dict[str, Any]) -> None:
    classic = metadata.state.generation.preset == "classic"
    if classic and given["dictionary"]:
        tell("Warning: the classic preset does not segment Chinese, so it uses no dictionary")
    if given["prior"] and not classic:
        tell("Warning: only the classic preset has a prior")


def _warn_about_labels(
    before: ModelMetadata | None, after: ModelMetadata, given: dict[str, Any], fallback: str | None
) -> None:
    declared, named = given.get("labels", {}).keys(), {*given.get("replies", ()), fallback}
    current = {after.options.current_name(label) for label in named if label}
    if unknown := current - after.labels().keys():
        tell(f"Warning: the model has no label {', '.join(sorted(unknown))} yet")
    if retired := (declared & after.options.retired_labels) - given.get("retire", {}).keys():
        tell(f"Warning: still retired, until --unretire: {', '.join(sorted(retired))}")
    former = before.options.renamed_labels if before else {}
    for label in sorted(declared & former.keys()):
        tell(f"Warning: {label} is a label of its own again, and no longer means {former[label]}")


def _labels(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments of the `set` operation that concern labels."""
    if set(given["retire"]) & set(given["unretire"]):
        raise click.UsageError("--retire and --unretire name the same label")
    if given["labels"] == "":  # as from a variable that is not set
        raise click.UsageError("--labels takes a path")
    rows = read_labels(given["labels"]) if given["labels"] else []
    replies = {row.label: row.reply for row in rows if row.reply is not None}
    arguments = {
        "labels": {row.label: row.description for row in rows},
        "replies": replies | {label.strip(): text for label, text in given["reply"]},
        "retire": dict.fromkeys(given["retire"], True) | dict.fromkeys(given["unretire"], False),
        "lock_labels": given["lock_labels"],
    }
    return {name: value for name, value in arguments.items() if value not in (None, {})}


def _options(given: dict[str, Any]) -> dict[str, Any]:
    options = {
        name: given[name]
        for name in ("threshold", "target_precision", "prior")
        if given[name] is not None
    }
    if "threshold" in options and options.setdefault("target_precision", None) is not None:
        raise click.UsageError(
            "--threshold and --target-precision each decide the threshold: give one"
        )
    if given["window"] is not None:
        options["window"] = given["window"] or None
    if given["unsure_reply"] is not None:
        options["unsure_reply"] = given["unsure_reply"] or None
    if given["fallback_label"] is not None:
        options["fallback_label"] = given["fallback_label"].strip() or None
    return options


def _recipe(given: dict[str, Any]) -> dict[str, Any]:
    recipe: dict[str, Any] = {"preset": given["preset"]} if given["preset"] else {}
    for name, read in (
        ("stop_words", word_lists.read_stop_words),
        ("dictionary", word_lists.read_dictionary),
    ):
        if given[name] is not None:
            recipe[name] = read(given[name], given["encoding"]) if given[name] else []
    return recipe


def _relabel(context: Context, old: str, new: str, *, merging: bool) -> None:
    moved = model_changes.relabel(context.store, context.client, old, new, merging=merging)
    tell(f"Moved {counted(moved, 'example')} from {old} to {new}")


def _check_reachable(context: Context, target: float) -> None:
    with progress("Tuning"):
        is_known = model_changes.check_target_precision(context.store, context.client.model, target)
    if not is_known:
        tell("Warning: the target applies once the model has enough examples to be tuned")
