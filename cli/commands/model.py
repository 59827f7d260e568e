"""`bayesq model`: looking at models, and moving or removing them."""

from pathlib import Path
from typing import Any

import click

from bayesq.cli.commands.model_set import set_model
from bayesq.cli.figures import describe_tuning, tuning_figures
from bayesq.cli.main import server_options
from bayesq.cli.options import confirm, json_option, model_option, yes_option
from bayesq.cli.session import session
from bayesq.cli.terminal import progress, safe, show, show_json, show_table
from bayesq.model_store.storage import audit
from bayesq.producer import BayesqError, Rejected


@click.group()
def model() -> None:
    """Show, set, export, import, verify or delete models."""


model.add_command(set_model, "set")


@model.command("list")
@json_option
@server_options
def list_models(as_json: bool) -> None:
    """List the models."""
    with session() as current:
        store = current.link.store
        rows = [
            (
                head.name,
                head.state.generation.preset,
                head.state.examples,
                len(head.state.generation.sizes()),
                head.state.version,
            )
            for head in filter(None, map(store.find, store.names()))
        ]
    header = ["name", "preset", "examples", "labels", "version"]
    if as_json:
        show_json({"models": [dict(zip(header, row, strict=True)) for row in rows]})
    else:
        show_table(header, rows)


@model.command("show")
@model_option
@json_option
@server_options
def show_model(model: str, as_json: bool) -> None:
    """Show a model's labels, settings, quality and digest."""
    with session(model) as current:
        store = current.link.store
        head, digest, cells = audit.digest(store, model)
        state, options = head.state, head.options
        recipe, hits = store.recipe(state.generation), store.live_hits(state)
    live = {label: window.count("1") / len(window) for label, window in hits.items()}
    facts: dict[str, Any] = {
        "name": model,
        "examples": state.examples,
        "version": state.version,
        "digest": digest,
        "cells": cells,
        "preset": recipe.preset,
        "stop_words": len(recipe.stop_words),
        "dictionary_words": len(recipe.dictionary),
        "window": options.window,
        "labels_locked": options.locked_labels is not None,
        "rebuilding": bool(state.building),
    } | ({"prior": options.prior} if recipe.preset == "classic" else {})
    if as_json:
        overall = {"live_accuracy": live.pop("", None), "live_sample_size": len(hits.get("", ""))}
        by_label = {
            "labels": state.generation.sizes(),
            "live_label_accuracy": live,
            "replies": options.replies,
        }
        show_json(facts | tuning_figures(head) | overall | by_label)
        return
    show_table(
        ["", ""], [(name.replace("_", " "), _in_words(value)) for name, value in facts.items()]
    )
    show()
    show_table(
        ["label", "examples", "live accuracy", "reply"],
        [
            (
                label,
                size,
                f"{live[label]:.1%}" if label in live else "",
                safe(options.replies.get(label, ""), 60),
            )
            for label, size in state.generation.sizes().items()
        ],
    )
    show()
    show(describe_tuning(head))
    if live:
        show(
            f"Live accuracy: the model already had {live['']:.1%} of its last {len(hits['']):,} "
            "pieces of feedback right. Feedback leans toward mistakes, so this understates "
            "accuracy on all traffic."
        )


@model.command("tune")
@model_option
@json_option
@server_options
def tune_model(model: str, as_json: bool) -> None:
    """Tune a model now, if it has changed. Workers also do so by themselves as it grows."""
    with session(model) as current:
        head = current.wait_until_tuned()
    show_json(tuning_figures(head)) if as_json else show(describe_tuning(head))


@model.command("export")
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@model_option
@json_option
@server_options
def export_model(path: Path, model: str, as_json: bool) -> None:
    """Write a model's examples and settings to PATH, gzipped if it ends in .gz."""
    from bayesq.model_store.storage import archive

    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise BayesqError(f"{path}: give an ordinary file, in a folder that exists")
    with session(model) as current, progress("Exporting"):
        state = archive.export_model(current.link.store, model, path).state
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
    from bayesq.model_store.storage import archive

    with session(model) as current:
        store = current.link.store
        if (old := store.find(model)) and old.state.examples:
            confirm(f"Replace model {model} and its {old.state.examples:,} examples?", yes)
        with progress("Importing") as advance:
            staged = archive.stage_model(
                store, path, lambda done, due: advance(done / max(due, 1))
            ).state
        try:
            current.served().operate("import", id=staged.id)
        except Rejected:
            store.unstage(staged.id)
            raise
    _report(as_json, f"Imported {staged.examples:,} examples", examples=staged.examples)


@model.command("verify")
@click.option(
    "--repair", is_flag=True, help="If they differ, rebuild the counts from the examples."
)
@model_option
@json_option
@server_options
def verify_model(repair: bool, model: str, as_json: bool) -> None:
    """Recount the stored examples, and compare that with the counts in Redis."""
    with session(model) as current:
        with progress("Recounting"):
            sound = audit.verify(current.link.store, model)
        repaired = repair and not sound
        if repaired:
            current.served().operate("repair")
            current.wait_until_built()
            sound = audit.verify(current.link.store, model)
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
    with session(model) as current:
        confirm(f"Delete model {model} and its {current.head().state.examples:,} examples?", yes)
        examples = current.served().operate("delete")
    _report(as_json, f"Deleted model {model}", deleted=model, examples=examples)


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def _report(as_json: bool, sentence: str, **facts: object) -> None:
    if as_json:
        show_json(facts)
    else:
        show(sentence)
