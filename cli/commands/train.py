"""`bayesq train`."""

import click

from bayesq.admin import training, waiting
from bayesq.admin.figures import describe_tuning, tuning_figures
from bayesq.admin.relabels import find_relabels
from bayesq.admin.training import Tally
from bayesq.cli.context import open_context
from bayesq.cli.main import server_options
from bayesq.cli.options import file_options, json_option, model_option
from bayesq.cli.terminal import progress, show, show_json, show_table, tell
from bayesq.files import ReadOptions, Source, Survey, open_source, survey
from bayesq.model_store.text.recipe import PRESETS
from bayesq.protocol.units import counted

_PLACES_SHOWN, _LABELS_SHOWN = 8, 30


@click.command()
@click.argument("path")
@click.option("--preset", type=click.Choice(PRESETS), help="Switch the model to this method first.")
@click.option(
    "--overwrite", is_flag=True, help="Let the file undo corrections and relabels made since."
)
@click.option("--dry-run", is_flag=True, help="Show what would be learned, and stop.")
@click.option(
    "--source",
    "given_by",
    default="train",
    show_default=True,
    help="Who gave the labels, for `revert`.",
)
@file_options
@model_option
@json_option
@server_options
def train(
    path: str,
    preset: str | None,
    overwrite: bool,
    dry_run: bool,
    given_by: str,
    reading: ReadOptions,
    model: str,
    as_json: bool,
) -> None:
    """Learn the labelled file or folder at PATH, or standard input for "-"."""
    with open_source(path, reading, labelled=True) as source:
        tell(f"Reading {source.description}")
        with progress("Checking"):
            found = survey(source)
        for warning in found.warnings:
            tell(f"Warning: {warning}")
        if dry_run:
            _preview(source, found, training.tally_of(found), as_json)
            return
        with open_context(model) as context:
            client = context.served()
            relabels = find_relabels(context.store, model, source, found)
            if relabels.undoing:
                tell(
                    f"{counted(len(relabels.undoing), 'row')} would undo a relabel: "
                    + ("overwriting" if overwrite else "left out; --overwrite takes them")
                )
            if preset:
                client.operate("set", recipe={"preset": preset})
            with progress("Learning") as advance:
                tally = training.learn(
                    client, source, found, relabels, advance, given_by=given_by, overwrite=overwrite
                )
            metadata = context.wait_until_tuned()
        if preset:
            waiting.check_rebuilt(metadata)
        if (window := metadata.options.window) and window < found.examples:
            tell(f"Warning: the model's window keeps only the file's last {window:,} examples")
        learned = sum(tally.counts[name] for name in ("added", "unchanged", "replaced"))
        if as_json:
            totals = {
                "learned": learned,
                "examples": metadata.state.examples,
                "warnings": found.warnings,
            }
            show_json(totals | tuning_figures(metadata) | tally.as_json())
            return
        show(
            f"{counted(found.total, 'row')}: "
            + ", ".join(f"{tally.counts[name]:,} {name}" for name in training.OUTCOMES)
        )
        _show_places(tally, source)
        show(
            f"The model has {counted(metadata.state.examples, 'example')} and "
            f"{counted(len(metadata.state.generation.sizes()), 'label')}."
        )
        show(describe_tuning(metadata))


def _preview(source: Source, found: Survey, tally: Tally, as_json: bool) -> None:
    if as_json:
        facts = {"learned": 0, "would_learn": found.examples, "labels": found.labels}
        show_json(
            facts | {"format": source.description, "warnings": found.warnings} | tally.as_json()
        )
        return
    show(
        f"Would learn {found.examples:,} examples with {len(found.labels):,} labels, from "
        f"{found.total:,} rows."
    )
    _show_places(tally, source)
    firsts: dict[str | None, str] = {}
    for row in found.rows(source):
        firsts.setdefault(row.label, row.text[:60])
    common = found.labels.most_common(_LABELS_SHOWN)
    show_table(
        ["label", "examples", "the first"],
        [(label, count, firsts[label]) for label, count in common],
    )
    if others := len(found.labels) - len(common):
        show(f"and {counted(others, 'more label')}")


def _show_places(tally: Tally, source: Source) -> None:
    for (outcome, reason), places in tally.places.items():
        more = f" and {len(places) - _PLACES_SHOWN:,} more" if len(places) > _PLACES_SHOWN else ""
        listed = ", ".join([source.where(places[0]), *map(str, places[1:_PLACES_SHOWN])])
        show(f"  {outcome}{f' ({reason})' if reason else ''}: {listed}{more}")
