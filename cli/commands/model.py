"""`bayesq model`: looking at models, and moving or removing them."""

from collections import defaultdict
from pathlib import Path

import click

from bayesq.admin import boilerplate, models
from bayesq.admin.figures import describe_tuning, tuning_figures
from bayesq.cli.commands.model_set import set_model
from bayesq.cli.context import open_context
from bayesq.cli.main import server_options
from bayesq.cli.options import confirm, json_option, model_option, yes_option
from bayesq.cli.terminal import progress, safe, show, show_json, show_table, tell
from bayesq.model_store.bayes import intervals
from bayesq.model_store.storage.live_accuracy import LiveAccuracy
from bayesq.model_store.storage.metadata import ModelMetadata
from bayesq.producer import BayesqError
from bayesq.protocol.units import counted

_LINES_SHOWN = 8


@click.group()
def model() -> None:
    """Show, set, export, import, verify or delete models."""


model.add_command(set_model, "set")


@model.command("list")
@json_option
@server_options
def list_models(as_json: bool) -> None:
    """List the models."""
    with open_context() as context:
        rows = models.summaries(context.store)
    if as_json:
        show_json({"models": [row._asdict() for row in rows]})
    else:
        show_table(models.Summary._fields, rows)


@model.command("show")
@model_option
@json_option
@server_options
def show_model(model: str, as_json: bool) -> None:
    """Show a model's labels, settings, quality and digest."""
    with open_context(model) as context:
        metadata, facts, overall, by_label = models.describe(context.store, model)
        passages = boilerplate.list_passages(context.store, metadata)
    options = metadata.options
    live = {label: each.share for label, each in by_label.items()}
    if as_json:
        share, size = overall.share, overall.sample_size
        quality = {
            "live_accuracy": share,
            "live_accuracy_interval": None if share is None else intervals.interval(share, size),
            "live_sample_size": size,
        }
        labels = {
            "labels": metadata.labels(),
            "live_label_accuracy": live,
            "replies": options.replies,
            "declared_labels": list(options.declared_labels),
            "descriptions": {name: text for name, text in options.declared_labels.items() if text},
            "retired_labels": options.retired_labels,
            "renamed_labels": options.renamed_labels,
        }
        weights = options.tuning.part_weights if options.tuning else {}
        reading = {"boilerplate": passages, "part_weights": weights}
        show_json(facts | tuning_figures(metadata) | quality | labels | reading)
        return
    show_table(
        ["", ""], [(name.replace("_", " "), _in_words(value)) for name, value in facts.items()]
    )
    show()
    _show_labels(metadata, by_label)
    _show_boilerplate(passages)
    show()
    show(describe_tuning(metadata))
    if overall.share is not None:
        right = intervals.in_words(overall.share, overall.sample_size)
        show(
            f"Live accuracy: the model already had {right} of its last "
            f"{overall.sample_size:,} pieces of feedback right. Feedback leans toward mistakes, so "
            "this understates accuracy on all traffic."
        )


def _show_boilerplate(passages: list[boilerplate.Listed]) -> None:
    if passages:
        show()
        show("Boilerplate is not scored. `bayesq model set --not-boilerplate ID` vetoes a passage.")
    for each in passages:
        text = each.text or f"({each.words} words that no recent text has)"
        show(f"  {each.id}{' (vetoed)' if each.vetoed else ''}  {text}")


@model.command("tune")
@model_option
@json_option
@server_options
def tune_model(model: str, as_json: bool) -> None:
    """Tune a model now, if it has changed. Workers also do so by themselves as it grows."""
    with open_context(model) as context:
        metadata = context.wait_until_tuned()
    show_json(tuning_figures(metadata)) if as_json else show(describe_tuning(metadata))


@model.command("export")
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@model_option
@json_option
@server_options
def export_model(path: Path, model: str, as_json: bool) -> None:
    """Write a model's examples and settings to PATH, gzipped if it ends in .gz."""
    with open_context(model) as context, progress("Exporting"):
        state = models.export_model(context.store, model, path)
    _report(
        as_json,
        f"Exported {state.examples:,} examples to {path}",
        examples=state.examples,
        version=state.version,
    )


@model.command("import")
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@yes_option
@model_option
@json_option
@server_options
def import_model(path: Path, yes: bool, model: str, as_json: bool) -> None:
    """Create a model from the export at PATH, or replace one in a single step."""
    with open_context(model) as context:
        if (old := context.store.find(model)) and old.state.examples:
            confirm(f"Replace model {model} and its {old.state.examples:,} examples?", yes)
        client = context.served()
        with progress("Importing") as advance:
            examples, forgotten = models.import_model(context.store, client, path, advance)
    if forgotten:
        lines = ", ".join(str(each["line"]) for each in forgotten[:_LINES_SHOWN])
        tell(
            f"Left out {counted(len(forgotten), 'example')} that had been forgotten: line {lines}"
            + " and more" * (len(forgotten) > _LINES_SHOWN)
        )
    _report(as_json, f"Imported {examples:,} examples", examples=examples, forgotten=forgotten)


@model.command("verify")
@click.option(
    "--repair", is_flag=True, help="If they differ, rebuild the counts from the examples."
)
@model_option
@json_option
@server_options
def verify_model(repair: bool, model: str, as_json: bool) -> None:
    """Recount the stored examples, and compare that with the counts in Redis."""
    with open_context(model) as context:
        with progress("Recounting"):
            sound = models.verify(context.store, model)
        repaired = repair and not sound
        if repaired:
            client = context.served()
            with progress("Rebuilding"):
                models.repair(context.store, client)
                sound = models.verify(context.store, model)
    if sound or as_json:
        _report(
            as_json,
            f"The counts {'were rebuilt and now ' * repaired}match the examples.",
            ok=sound,
            repaired=repaired,
        )
    if not sound:
        raise BayesqError(
            "the counts differ from the examples"
            + ("" if repair else ": run it again with --repair")
        )


@model.command("delete")
@yes_option
@model_option
@json_option
@server_options
def delete_model(yes: bool, model: str, as_json: bool) -> None:
    """Delete a model, with its examples."""
    with open_context(model) as context:
        # During a pause, a model may consist of nothing but feedback that waits.
        only_waits = not context.store.find(model) and context.namespace.pause_cause()
        stored = 0 if only_waits else context.metadata().state.examples
        confirm(f"Delete model {model} and its {stored:,} examples?", yes)
        examples = context.served().operate("delete")
    _report(as_json, f"Deleted model {model}", deleted=model, examples=examples)


def _show_labels(metadata: ModelMetadata, live: dict[str, LiveAccuracy]) -> None:
    options, notes = metadata.options, defaultdict[str, list[str]](list)
    for label in options.retired_labels:
        notes[label].append("retired")
    for former, label in options.renamed_labels.items():
        notes[label].append(f"was {former}")
    show_table(
        ["label", "examples", "live accuracy", "reply", "description", "notes"],
        [
            (
                label,
                size,
                f"{live[label].share:.1%} of {live[label].sample_size}" if label in live else "",
                safe(options.replies.get(label, ""), 40),
                safe(options.declared_labels.get(label, ""), 40),
                safe(", ".join(notes[label]), 40),
            )
            for label, size in metadata.labels().items()
        ],
    )


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _report(as_json: bool, sentence: str, **facts: object) -> None:
    if as_json:
        show_json(facts)
    else:
        show(sentence)
